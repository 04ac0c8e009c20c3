"""Reads each vowel's values from the tracks that the `formants` graph gives for its whole recording."""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from sonant.graphs import Plan, check
from sonant.graphs.model import unpack
from sonant.nodes.sources.files import AudioFile, Clip
from sonant.nodes.sources.playback import Feed, Player
from sonant.protocol import Array, Data, ItemEnd, Message, SonantError, Span, TrackSpec
from sonant.runtime.pipeline import Pipeline, whole

QUANTITIES = ("f0", "f1", "f2", "f3", "f4")
_TRUST = tuple(f"{name}_confidence" for name in QUANTITIES)

# A reading is a row of these, then each quantity at each point. Times are ms past the span's start.
START, END, PITCH, CONFIDENCE, PITCH_JUMP, FORMANT_JUMP, VALUES = range(7)

LONGEST_SEARCH_S = 60
_VOWEL_RANGE_DB = 15
_BRIDGE_S = 0.04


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


def track(plan: Plan, path: str) -> Tracks:
    """A whole recording's tracks, the very ones that `sonant run` gives."""
    spec, pipeline = cast(TrackSpec, plan.log.spec), Pipeline(plan, [plan.log.name])
    packets = Player(plan.source.node, Feed(((0, Clip(path, path)),), needs=plan.needs)).packets()
    messages = [message for packet in packets for message in pipeline.push(packet)[plan.log.name]]
    table = np.asarray(whole(spec, messages))
    values, confidence = (table[:, [spec.index(name) for name in names]] for names in (QUANTITIES, _TRUST))
    end = next(message for message in messages if isinstance(message, ItemEnd))
    return Tracks(spec.hop / spec.rate, values, np.nan_to_num(confidence), end)


def find_vowel(path: str, tracks: Tracks, start: float) -> Span | None:
    """The voiced stretch from `start` on that holds the most energy, less its edges 15 dB under the peak."""
    with AudioFile(path) as file:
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
        return None
    runs = np.split(loud, np.flatnonzero(np.diff(loud) * tracks.hop_s > _BRIDGE_S) + 1)
    best = max(runs, key=lambda run: power[run].sum())
    return Span(times[best[0]], times[best[-1]])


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
    tracks, spans = track(plan, clip.path), clip.spans or ()
    seconds = tracks.end.seconds
    readings = np.full((len(spans), VALUES + len(QUANTITIES) * len(points)), np.nan, np.float32)
    for reading, given in zip(readings, spans if len(tracks.values) else (), strict=False):
        span: Span | None = given
        if given.end == math.inf and 0 < seconds - given.start <= LONGEST_SEARCH_S:
            try:
                span = find_vowel(clip.path, tracks, given.start)
            except SonantError as error:
                return [Data(0, readings), ItemEnd(error=str(error))]
        if span and span.end <= seconds + tracks.hop_s:
            reading[:PITCH] = 1000 * (span.start - given.start), 1000 * (span.end - given.start)
            reading[PITCH:] = read(tracks, span, points)
    return [Data(0, readings), tracks.end]


def read_clips(task: tuple[bytes, Sequence[Clip], Sequence[float]]) -> list[list[Message]]:
    """A worker's share: for each clip, a block with a reading for each span, and how the recording ended."""
    graph, clips, points = task
    plan = check(unpack(graph, "formants"))
    return [_read_clip(plan, clip, points) for clip in clips]
