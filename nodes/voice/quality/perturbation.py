"""Jitter and shimmer."""

import numpy as np

from sonant.nodes.dsp.kernel import kernel
from sonant.nodes.voice.quality.correlation import MARGIN, correlate, highest_peak
from sonant.protocol import Array, FramesSpec, Node, SonantError, TrackSpec, node

LOWEST_HZ, HIGHEST_HZ = 50, 1500
SEARCH = (0.8, 1.25)
"""Where the next cycle is sought, in periods."""
LEAST_CORRELATION = 0.3
PERIOD_FACTOR, AMPLITUDE_FACTOR = 1.3, 1.6
"""Neighbouring cycles that differ by more are not compared. Both are the defaults of Praat's voice report."""
FAINTEST = 0.25
"""A match with less of a pulse's amplitude is the noise before or after the voice, and no cycle."""
PULSE_REACH = 0.2
"""A pulse's amplitude is taken over this share of a period on each side."""
CYCLE_REACH_MS = 45


_OWN = 0.45
"""A pulse is the largest sample within this share of a period on each side."""


@kernel
def _neighbour(samples: Array, pulse: int, period: float, direction: int) -> float:
    """The distance in samples at which the cycle around `pulse` comes again, or NaN."""
    near, far = int(SEARCH[0] * period) - MARGIN, int(SEARCH[1] * period) + 1 + MARGIN
    first = near if direction > 0 else -far
    matches = correlate(samples, pulse - round(period / 2), round(period), first, far - near + 1)
    place, correlation = highest_peak(matches)
    return abs(first + place) if correlation > LEAST_CORRELATION else np.nan


@kernel
def _amplitude(samples: Array, place: float, period: float) -> float:
    """The root mean square around a pulse, under a Hann window."""
    reach = PULSE_REACH * period
    total = weights = 0.0
    for n in range(int(place - reach) + 1, int(place + reach) + 1):
        weight = 0.5 + 0.5 * np.cos(np.pi * (n - place) / reach)
        total += (weight * samples[n]) ** 2
        weights += weight**2
    return float(np.sqrt(total / weights))


@kernel
def _is_pulse(samples: Array, place: int, reach: int) -> bool:
    size = abs(samples[place])
    for step in range(1, reach + 1):
        if abs(samples[place - step]) >= size or abs(samples[place + step]) > size:
            return False
    return True


@kernel
def perturbation(frames: Array, f0: Array, rate: int, hop: int) -> Array:
    """The node's columns, as (frames, 4), from (frames, window) and each frame's F0 in Hz."""
    rows = np.full((len(frames), 4), np.nan, np.float32)
    centre = frames.shape[1] // 2
    for row in range(len(frames)):
        if not LOWEST_HZ <= f0[row] <= min(HIGHEST_HZ, rate / 8):
            continue
        period = rate / f0[row]
        reach = hop // 2 + int((SEARCH[1] + 0.8) * period) + MARGIN + 3
        samples = frames[row, centre - reach : centre + reach + 1].copy()
        samples -= np.float32(frames[row, centre - 2 * round(period) : centre + 2 * round(period)].mean())
        period_steps = periods = amplitude_steps = amplitudes = 0.0
        for pulse in range(reach - hop // 2, reach - hop // 2 + hop):
            if not _is_pulse(samples, pulse, max(1, int(_OWN * period))):
                continue
            before, after = _neighbour(samples, pulse, period, -1), _neighbour(samples, pulse, period, 1)
            if not 1 / PERIOD_FACTOR <= after / before <= PERIOD_FACTOR:
                continue
            own = _amplitude(samples, pulse, period)
            others = _amplitude(samples, pulse - before, period), _amplitude(samples, pulse + after, period)
            if min(others) < FAINTEST * own:
                continue
            period_steps += abs(after - before)
            periods += (after + before) / 2
            for other in others:
                if own / AMPLITUDE_FACTOR <= other <= own * AMPLITUDE_FACTOR:
                    amplitude_steps += abs(other - own) / 2
                    amplitudes += (other + own) / 4
        if periods:
            rows[row, 0], rows[row, 2] = 100 * period_steps / periods, 1000 * periods / rate
        if amplitudes:
            rows[row, 1], rows[row, 3] = 100 * amplitude_steps / amplitudes, amplitudes
    return rows


@node("perturbation")
class Perturbation(Node):
    """Local jitter and shimmer, by matching each glottal cycle's waveform to its neighbours'.

    Waveform matching is far less upset by noise than peak picking (Titze and Liang 1993). A row covers the
    pulses within half a hop of it. Inputs: frames that are 90 ms longer than their hop, and `pitch`.

    Columns: `jitter` and `shimmer`, the change in period and in amplitude from one cycle to the next, in per
    cent; and `jitter_weight` and `shimmer_weight`, the summed periods, in ms, and amplitudes of those
    cycles. A mean with these weights gives a whole stretch's jitter or shimmer.
    """

    def configure(self, frames: FramesSpec, pitch: TrackSpec) -> TrackSpec:
        if frames.window < frames.hop + frames.samples(2 * CYCLE_REACH_MS):
            raise SonantError(f"its frames need a window_ms of {2 * CYCLE_REACH_MS} more than their hop_ms.")
        self._frames, self._f0 = frames, pitch.index("f0")
        return frames.track("jitter", "shimmer", "jitter_weight", "shimmer_weight")

    def process(self, frames: Array, pitch: Array) -> Array:
        return perturbation(frames, pitch[:, self._f0].astype(float), self._frames.rate, self._frames.hop)
