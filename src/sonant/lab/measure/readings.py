"""Reads each vowel's values from the tracks that the `formants` graph gives for its whole recording."""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from sonant.graphs import Plan
from sonant.io.audio import AudioFile, Clip
from sonant.io.mixing import count_clipped
from sonant.protocol import Array, Data, ItemEnd, Message, SonantError, Source, Span, TrackSpec
from sonant.runtime.pipeline import Pipeline

QUANTITIES = ("f0", "f1", "f2", "f3", "f4")
_TRUST = tuple(f"{name}_confidence" for name in QUANTITIES)

# A reading is a row of these, then each quantity at each point. Times are ms past the span's start.
START, END, SYLLABLES, CLIPPED, PITCH, CONFIDENCE, PITCH_JUMP, FORMANT_JUMP, VALUES = range(9)

LONGEST_SEARCH_S = 60
_VOWEL_RANGE_DB = 15
"""The consonants around a vowel, and its echo, lie further than this under its peak."""
_BRIDGE_S = 0.04
"""A creaky vowel may lose its voice for this long."""
_SYLLABLE_DIP_DB, _SYLLABLE_RANGE_DB = 8, 12
"""Peaks of voice are separate syllables if they are this near the loudest, with such a dip between them."""


class Tracks(NamedTuple):
    hop_s: float
    values: Array
    """A column for each quantity."""
    confidence: Array
    """Of each quantity."""
    end: ItemEnd

    def rows(self, start: float, end: float) -> slice:
        """The rows from the one at or before `start` to the one at or after `end`."""
        return slice(max(0, math.floor(start / self.hop_s + 1e-6)), math.ceil(end / self.hop_s - 1e-6) + 1)

    def at(self, table: Array, times: Array) -> Array:
        """Values between rows, or the nearer row's where the two differ too much for a mean to be true."""
        places = np.clip(times / self.hop_s, 0, len(table) - 1)
        early, late = table[np.floor(places).astype(int)], table[np.ceil(places).astype(int)]
        share = (places % 1)[:, None]
        smooth = np.abs(late - early) < 0.2 * early
        nearer = np.where(share < 0.5, early, late)
        return np.asarray(np.where(smooth, early + share * (late - early), nearer))


def track(plan: Plan, path: str, channel: int = 0) -> Tracks:
    """A whole recording's tracks, the very ones that `sonant run` gives."""
    spec = cast(TrackSpec, plan.log.spec)
    (block,), end = Pipeline(plan).hear(Clip(path, path, channel=channel))
    table = np.asarray(block)
    values, confidence = (table[:, [spec.index(name) for name in names]] for names in (QUANTITIES, _TRUST))
    return Tracks(spec.hop / spec.rate, values, np.nan_to_num(confidence), end)


def find_vowel(file: AudioFile, tracks: Tracks, start: float) -> tuple[Span | None, int]:
    """The voiced stretch from `start` on that holds the most energy, and how many syllables there are."""
    samples, rate = file.read(start), file.rate
    first = math.ceil(start / tracks.hop_s)
    times = np.arange(first, len(tracks.values)) * tracks.hop_s
    energy = np.concatenate([[0], np.cumsum(np.square(samples - samples.mean(), dtype=float))])
    before, after = (
        np.clip((times - start + side) * rate, 0, len(samples)).astype(int) for side in (-0.015, 0.015)
    )
    power = (energy[after] - energy[before]) * np.isfinite(tracks.values[first:, 1])
    loud = np.flatnonzero(power > power.max(initial=0) * 10 ** (-_VOWEL_RANGE_DB / 10))
    if not len(loud):
        return None, 0
    runs = np.split(loud, np.flatnonzero(np.diff(loud) * tracks.hop_s > _BRIDGE_S) + 1)
    best = max(runs, key=lambda run: power[run].sum())
    return Span(times[best[0]], times[best[-1]]), _count_syllables(energy[after] - energy[before], power > 0)


def _count_syllables(power: Array, voiced: Array) -> int:
    levels = 10 * np.log10(power / power[voiced].max() + 1e-12)
    count, peak, trough = 0, None, -np.inf
    for level, is_voiced in zip(levels.tolist(), voiced.tolist(), strict=True):
        if peak is None:
            trough = min(trough, level)
            if is_voiced and level > max(-_SYLLABLE_RANGE_DB, trough + _SYLLABLE_DIP_DB):
                count, peak = count + 1, level
        elif level < (peak := max(peak, level)) - _SYLLABLE_DIP_DB:
            peak, trough = None, level
    return count


def _largest_step(values: Array) -> float:
    """The largest ratio between one row and the next."""
    return float(np.exp(np.nan_to_num(np.abs(np.diff(np.log(values), axis=0))).max(initial=0)))


def read(tracks: Tracks, span: Span, points: Sequence[float]) -> Array:
    """One vowel's reading, from `PITCH` on."""
    times = span.start + np.array(points) / 100 * (span.end - span.start)
    f0 = tracks.values[tracks.rows(span.start, span.end), 0]
    between = tracks.values[tracks.rows(times.min(), times.max())]
    summary = (
        np.median(f0[f0 > 0]) if (f0 > 0).any() else np.nan,
        tracks.at(tracks.confidence, times)[:, 1:4].min(),
        _largest_step(between[:, 0]),
        _largest_step(between[:, 2:4]),
    )
    return np.concatenate([summary, tracks.at(tracks.values, times).T.ravel()])


def _read_clip(plan: Plan, clip: Clip, points: Sequence[float]) -> list[Message]:
    tracks, spans = track(plan, clip.path, clip.channel), clip.spans or ()
    readings = np.full((len(spans), VALUES + len(QUANTITIES) * len(points)), np.nan, np.float32)
    if len(tracks.values):
        try:
            with clip.open(cast(Source, plan.source.node).channel) as file:
                for reading, span in zip(readings, spans, strict=True):
                    _fill(reading, file, tracks, span, points)
        except SonantError as error:
            return [Data(0, readings), ItemEnd(error=str(error))]
    return [Data(0, readings), tracks.end]


def _fill(reading: Array, file: AudioFile, tracks: Tracks, given: Span, points: Sequence[float]) -> None:
    span: Span | None = given
    seconds, syllables = tracks.end.seconds, 1
    if given.end == math.inf and 0 < seconds - given.start <= LONGEST_SEARCH_S:
        span, syllables = find_vowel(file, tracks, given.start)
    if span and span.end <= seconds + tracks.hop_s:
        sound = file.read_channels(span.start, min(span.end, seconds)) if span.start < seconds - 0.001 else ()
        clipped = count_clipped(np.asarray(sound)) / max(1, len(sound))
        reading[:PITCH] = (
            1000 * (span.start - given.start),
            1000 * (span.end - given.start),
            syllables,
            clipped,
        )
        reading[PITCH:] = read(tracks, span, points)


def read_clips(plan: Plan, clips: Sequence[Clip], points: Sequence[float]) -> list[list[Message]]:
    """A worker's share: for each clip, a block with a reading for each span, and how the recording ended."""
    return [_read_clip(plan, clip, points) for clip in clips]
