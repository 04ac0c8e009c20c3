"""The shape of the pitch period, in the three measurements of Tripathy, Tripathy and Das (2008)."""

from typing import Annotated

import msgspec
import numpy as np

from sonant.nodes.dsp.kernel import kernel
from sonant.nodes.dsp.resampling import Resampler
from sonant.protocol import Array, FramesSpec, Node, SonantError, TrackSpec, node

RATE = 22050
"""The paper's. Every period is measured at this rate, whatever the recording's own."""
SHORTEST_LOBE = 4
"""In samples. The paper drops a period whose first lobe is shorter."""
SHORTEST_WINDOW_MS = 30

_SHORTEST_PERIOD, _LONGEST_PERIOD = RATE // 400, RATE // 70
"""In samples, for the paper's own detector."""
_AS_HIGH = 0.7
"""The first peak with this share of the highest within reach is the next period's.

Of four values from 0.7 to 0.92, this one agreed most often with the laryngograph of the FDA corpus.
"""
_COLUMNS = ("lobe_ms", "lobe_peaks", "peaks")


@kernel
def _stand_upright(wave: Array, period: int) -> None:
    """In place: take out the offset of the two middle periods, and turn their taller side up."""
    first, stop = len(wave) // 2 - period, len(wave) // 2 + period
    mean = skew = 0.0
    for n in range(first, stop):
        mean += wave[n] / (stop - first)
    for n in range(first, stop):
        skew += (wave[n] - mean) ** 3
    for n in range(len(wave)):
        wave[n] = wave[n] - mean if skew >= 0 else mean - wave[n]


@kernel
def _count_peaks(wave: Array, first: int, last: int, least: float) -> int:
    """The maxima above zero that the wave rises to, and falls from, by more than `least`."""
    count, rising, extreme = 0, True, wave[first]
    for n in range(first + 1, last + 1):
        if (wave[n] > extreme) == rising:
            extreme = wave[n]
        elif abs(wave[n] - extreme) > least:
            count += rising and extreme > 0
            rising, extreme = not rising, wave[n]
    # A fall cut short by the end of a lobe still has a peak behind it.
    return count + (rising and extreme > 0 >= wave[last])


@kernel
def _measure_periods(waves: Array, periods: Array, prominence: float, out: Array) -> None:
    """Measure the period around the middle of each wave. A row of `out` is left alone if there is none."""
    for row in range(len(waves)):
        wave, period = waves[row], periods[row]
        middle = len(wave) // 2
        if not SHORTEST_LOBE < period < middle:
            continue
        _stand_upright(wave, period)
        top = middle - period
        for n in range(middle - period, middle):
            if wave[n] > wave[top]:
                top = n
        start = end = top
        while start > 0 and wave[start - 1] > 0:
            start -= 1
        while end < len(wave) - 1 and wave[end + 1] > 0:
            end += 1
        if wave[top] <= 0 or start == 0 or not SHORTEST_LOBE <= end + 1 - start < period:
            continue
        rise = wave[start] / (wave[start] - wave[start - 1])
        fall = wave[end] / (wave[end] - wave[end + 1])
        least = prominence * wave[top]
        out[row, 0] = 1000 * (end - start + rise + fall) / RATE
        out[row, 1] = _count_peaks(wave, start - 1, end + 1, least)
        out[row, 2] = _count_peaks(wave, start - 1, start - 1 + period, least)


@kernel
def _next_top(wave: Array, top: int, forward: bool) -> int:
    """The highest sample of the period after or before the one whose own is at `top`, or else -1."""
    direction = 1 if forward else -1
    reach = min(_LONGEST_PERIOD, len(wave) - 1 - top if forward else top)
    highest = 0.0
    for step in range(_SHORTEST_PERIOD, reach):
        highest = max(highest, wave[top + direction * step])
    found, left = -1, False
    for step in range(1, reach):
        at = top + direction * step
        left = left or wave[at] <= 0
        if found >= 0 and wave[at] <= 0:
            break
        if (
            left
            and step >= _SHORTEST_PERIOD
            and wave[at] > (_AS_HIGH * highest if found < 0 else wave[found])
        ):
            found = at
    return found


@kernel
def _lobe_start(wave: Array, top: int) -> int:
    while top > 0 and wave[top - 1] > 0:
        top -= 1
    return top


@kernel
def find_period(wave: Array, first: int, stop: int) -> tuple[int, int]:
    """The first sample of the period whose highest one lies from `first` up to `stop`, and of the next.

    It steps from period to period, starting at the wave's highest sample. Both are 0 if there is none.
    """
    top = 0
    for n in range(len(wave)):
        if wave[n] > wave[top]:
            top = n
    if top < first:
        while 0 <= top < first:
            top = _next_top(wave, top, True)
    else:
        while top >= stop:
            top = _next_top(wave, top, False)
    if not first <= top < stop:
        return 0, 0
    following = _next_top(wave, top, True)
    if following < 0:
        return 0, 0
    return _lobe_start(wave, top), _lobe_start(wave, following)


@kernel
def _measure_raw_periods(waves: Array, first: int, stop: int, out: Array) -> None:
    for row in range(len(waves)):
        wave, mean = waves[row], 0.0
        for n in range(len(wave)):
            mean += wave[n] / len(wave)
        for n in range(len(wave)):
            wave[n] -= mean
        start, following = find_period(wave, first, stop)
        end = start
        while end < following and wave[end] > 0:
            end += 1
        if start and end - start >= SHORTEST_LOBE:
            out[row, 0] = 1000 * (end - start) / RATE
            out[row, 1] = _count_peaks(wave, start - 1, end, 0.0)
            out[row, 2] = _count_peaks(wave, start - 1, following - 1, 0.0)


class _AtPapersRate:
    """Brings frames to the paper's sample rate, with each one's centre in the middle."""

    def __init__(self, frames: FramesSpec, high_hz: float) -> None:
        if frames.window < frames.samples(SHORTEST_WINDOW_MS):
            raise SonantError(
                f"its frames must hold two periods. Make window_ms {SHORTEST_WINDOW_MS} or more."
            )
        self._resampler = Resampler(frames.rate, RATE, high_hz)
        self._centre = frames.window // 2
        self.middle = self._resampler.available(frames.window - 1 - self._centre) - 1

    def __call__(self, frames: Array) -> Array:
        sound = np.ascontiguousarray(frames - frames[:, :1])
        return self._resampler(sound, self._centre, range(-self.middle, self.middle + 1))


@node("raw-period")
class RawPeriod(Node):
    """Find and measure pitch periods as the fuzzy-rules paper does, with no pitch tracker and no low-pass.

    From a frame's highest sample it steps to the next highest, 2.5 to 14 ms on, and a period starts where the
    wave rises through zero before each. Samples and peaks are counted raw at 22,050 Hz, so the recorder's
    polarity, bandwidth and noise all matter, and nothing tells voice from other sound. Only the offset is
    removed. This is a baseline for studies; for your own rules, use `period`.

    A row has the period whose highest sample lies within its hop, so with `hop_ms = 2.5` each comes once.
    Other rows are empty. The columns are those of `period`.
    """

    def configure(self, frames: FramesSpec) -> TrackSpec:
        self._convert = _AtPapersRate(frames, RATE / 2)
        hop = max(1, round(frames.hop * RATE / frames.rate))
        self._first = max(0, self._convert.middle - hop // 2)
        self._stop = self._first + hop
        return frames.track(*_COLUMNS)

    def process(self, frames: Array) -> Array:
        track = np.full((len(frames), len(_COLUMNS)), np.nan, np.float32)
        if len(frames):
            _measure_raw_periods(self._convert(frames), self._first, self._stop, track)
        return track


@node("period")
class Period(Node):
    """Measure the pitch period at the centre of each frame, for the fuzzy rules.

    A period starts where the wave rises through zero towards its highest peak, and lasts as long as the
    pitch says. The paper counts raw samples and peaks, which change with the recorder. Here the sound is
    first cut off at `high_hz` and brought to the paper's 22,050 Hz, loses its offset, and is turned so that
    its taller side is up, so neither sample rate, level nor polarity matters. Frames of 40 ms serve voices
    down to 55 Hz.

    Columns, all empty where there is no pitch: `lobe_ms`, the length of the first positive lobe;
    `lobe_peaks`, the peaks in it; `peaks`, all the positive peaks of the period.
    """

    high_hz: Annotated[float, msgspec.Meta(ge=1000, le=10_000)] = 3500
    """Ripples faster than this are smoothed away. The default lies within an 8 kHz recording."""
    prominence: Annotated[float, msgspec.Meta(ge=0, le=0.5)] = 0.01
    """How far a peak must stand out to count, as a share of the period's highest."""

    def configure(self, frames: FramesSpec, pitch: TrackSpec) -> TrackSpec:
        self._convert, self._f0 = _AtPapersRate(frames, self.high_hz), pitch.index("f0")
        return frames.track(*_COLUMNS)

    def process(self, frames: Array, pitch: Array) -> Array:
        track = np.full((len(frames), 3), np.nan, np.float32)
        f0 = pitch[:, self._f0]
        voiced = np.flatnonzero(f0 >= 1)
        if len(voiced):
            waves, measured = self._convert(frames[voiced]), track[voiced]
            _measure_periods(
                waves, np.round(RATE / f0[voiced]).astype(np.int64), float(self.prominence), measured
            )
            track[voiced] = measured
        return track
