"""Pitch from the harmonics of one frame's odd DFT."""

import math

import numpy as np

from sonant.nodes.dsp.kernel import kernel
from sonant.nodes.voice.psc import BATCH, SILENCE, odft_power
from sonant.protocol import Array, FramesSpec, Node, SonantError, TrackSpec, node

LOWEST_HZ, HIGHEST_HZ = 75.0, 800.0
_STEP = 2 ** (1 / 96)
"""From one candidate to the next. At the top of the comb, a tooth is then within 11 Hz of its harmonic."""
_COMB_HZ = 3000.0
_REFINING_HARMONICS = 8
_SHORTEST_MS = 25


@kernel
def _between_bins(values: Array, place: float) -> float:
    """At a frequency given in bin widths. Bin `k` of the odd DFT lies at `k + ½`."""
    low = min(max(0, int(place - 0.5)), len(values) - 2)
    share = min(1.0, max(0.0, place - 0.5 - low))
    value: float = values[low] + share * (values[low + 1] - values[low])
    return value


@kernel
def _best_comb(loudness: Array, bin_hz: float) -> float:
    """The F0 whose multiples stand furthest above the valleys half way between them."""
    best, best_merit, f0 = math.nan, 0.0, LOWEST_HZ
    while f0 <= HIGHEST_HZ:
        merit, spacing = 0.0, f0 / bin_hz
        for k in range(1, int(min(_COMB_HZ / bin_hz, len(loudness)) / spacing) + 1):
            valleys = _between_bins(loudness, (k - 0.5) * spacing) + _between_bins(
                loudness, (k + 0.5) * spacing
            )
            # Falling weights keep a subharmonic, whose comb has every harmonic too, from winning.
            merit += (_between_bins(loudness, k * spacing) - valleys / 2) / math.sqrt(k)
        if merit > best_merit:
            best, best_merit = f0, merit
        f0 *= _STEP
    return best


@kernel
def _refine(power: Array, bin_hz: float, f0: float) -> float:
    """The least-squares fit to the lowest harmonics' peaks, each placed between bins by a parabola in dB."""
    moment = total = 0.0
    for k in range(1, _REFINING_HARMONICS + 1):
        near = int(k * f0 / bin_hz)
        for at in range(max(1, near - 1), min(near + 2, len(power) - 1)):
            if power[at - 1] < power[at] >= power[at + 1]:
                below, above = (
                    math.log(power[at - 1] / power[at] + 1e-12),
                    math.log(power[at + 1] / power[at] + 1e-12),
                )
                hertz = (at + 0.5 + (below - above) / (2 * (below + above))) * bin_hz
                moment += math.sqrt(power[at]) * k * hertz
                total += math.sqrt(power[at]) * k * k
    return moment / total if total else f0


@kernel
def _estimate(power: Array, bin_hz: float, f0s: Array) -> None:
    loudness = np.empty(min(power.shape[1], int((_COMB_HZ + HIGHEST_HZ) / bin_hz)))
    for row in range(len(power)):
        strongest = 0.0
        for at in range(len(loudness)):
            loudness[at] = power[row, at] ** 0.25
            strongest = max(strongest, power[row, at])
        f0 = _best_comb(loudness, bin_hz) if strongest > SILENCE else math.nan
        f0s[row] = _refine(power[row], bin_hz, f0) if f0 > 0 else math.nan


@node("spectral-pitch")
class SpectralPitch(Node):
    """Estimate F0 from each frame's odd DFT alone, as the PSC paper (Ferreira 2008) does.

    The paper says only that its estimator works in the frequency domain, on that transform and window. Here
    a harmonic comb from 75 to 800 Hz finds F0, and the peaks of the lowest eight harmonics refine it. There
    is no decision on voicing and no tracking. This is a baseline for studies; to measure pitch, use `pitch`.

    Column: `f0` in Hz, empty only in digital silence.
    """

    def configure(self, frames: FramesSpec) -> TrackSpec:
        if frames.window < frames.samples(_SHORTEST_MS):
            raise SonantError(f"its frames must resolve harmonics. Make window_ms {_SHORTEST_MS} or more.")
        self._bin_hz = frames.rate / frames.window
        return frames.track("f0")

    def process(self, frames: Array) -> Array:
        f0 = np.empty(len(frames), np.float32)
        for first in range(0, len(frames), BATCH):
            _estimate(odft_power(frames[first : first + BATCH]), self._bin_hz, f0[first : first + BATCH])
        return f0[:, None]
