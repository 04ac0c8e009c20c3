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


@node("period")
class Period(Node):
    """Measure the pitch period at the centre of each frame, as the fuzzy-rules paper does.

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
        if frames.window < frames.samples(SHORTEST_WINDOW_MS):
            raise SonantError(
                f"its frames must hold two periods. Make window_ms {SHORTEST_WINDOW_MS} or more."
            )
        self._f0 = pitch.index("f0")
        self._resampler = Resampler(frames.rate, RATE, self.high_hz)
        self._centre = frames.window // 2
        reach = self._resampler.available(frames.window - 1 - self._centre) - 1
        self._wanted = range(-reach, reach + 1)
        return frames.track("lobe_ms", "lobe_peaks", "peaks")

    def process(self, frames: Array, pitch: Array) -> Array:
        track = np.full((len(frames), 3), np.nan, np.float32)
        f0 = pitch[:, self._f0]
        voiced = np.flatnonzero(f0 >= 1)
        if len(voiced):
            sound = np.ascontiguousarray(frames[voiced])
            sound -= sound[:, :1].copy()
            waves = self._resampler(sound, self._centre, self._wanted)
            measured = track[voiced]
            _measure_periods(
                waves, np.round(RATE / f0[voiced]).astype(np.int64), float(self.prominence), measured
            )
            track[voiced] = measured
        return track
