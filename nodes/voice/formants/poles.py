"""Several all-pole fits to one frame: plain, and weighted toward the closed phase of the glottal cycle.

Plain prediction tries to explain the glottal pulses too, and so is pulled toward harmonics. The weighted fits
discount samples where the residual is large and favour those just after, when the tract rings freely. This
does the work of quasi-closed-phase weights (Airaksinen et al. 2014) without finding closures.
"""

import math

import numpy as np

from sonant.nodes.dsp.kernel import fast_kernel, kernel
from sonant.nodes.dsp.prediction import autocorrelate, levinson, resonances
from sonant.nodes.dsp.resampling import Resampler
from sonant.protocol import Array, FramesSpec

WIDE, NARROW = 12_000, 8000
"""Rates of analysis. The narrow one serves telephone speech and frames whose top is noise."""
WINDOW_MS = 32
FINE_ORDER, ORDER = 28, 14
FITS = 7
"""Wide and plain with 12 poles; wide and weighted with 10, 12 and 14; narrow with 8 plain, and 8 and 10."""
POLES = ORDER // 2

PREEMPHASIS = 0.97
_FLOOR = 2e-6
_ROUNDS = 2
_TONE_LAG = 3
_RING = math.exp(-1 / (0.0006 * WIDE))


@fast_kernel
def _find_tones(signals: Array, tones: Array) -> None:
    """Mark rows in which nearly all samples obey one sinusoid's recurrence, as those of silence also do."""
    count = signals.shape[1] - 3 * _TONE_LAG
    middle, sides = np.empty(count, np.float32), np.empty(count, np.float32)
    for row in range(len(signals)):
        power = np.float32(0)
        for n in range(count):
            middle[n] = signals[row, n + 2 * _TONE_LAG] - signals[row, n + _TONE_LAG]
            sides[n] = signals[row, n + 3 * _TONE_LAG] - signals[row, n] - middle[n]
            power += middle[n] * middle[n]
        # Each round leaves out more of the misfits at a tone's edges.
        ratio, kept = np.float32(0), 0
        for tolerance in (1e9, 0.1, 0.01, 0.0005):
            limit, kept = np.float32(tolerance * power / count), 0
            cross, square = np.float32(0), np.float32(1e-30)
            for n in range(count):
                misfit = sides[n] - ratio * middle[n]
                fits = misfit * misfit <= limit
                cross += np.float32(fits) * sides[n] * middle[n]
                square += np.float32(fits) * middle[n] * middle[n]
                kept += fits
            ratio = cross / square
        tones[row] = kept > 0.8 * count


@kernel
def _plain_lags(signal: Array, taper: Array, lags: Array) -> None:
    tapered = np.empty(len(signal))
    for n in range(len(signal)):
        tapered[n] = signal[n] * taper[n]
    autocorrelate(tapered, lags)
    lags[0] = lags[0] * (1 + _FLOOR) + 1e-30


@fast_kernel
def _closed_phase(signal: Array, predictor: Array, taper: Array, weights: Array) -> None:
    """Weigh each sample by the residual energy just before it over the residual energy around it."""
    count = len(signal) - ORDER
    energy = np.zeros(count + 4, np.float32)
    for k in range(ORDER + 1):
        coefficient = np.float32(predictor[k])
        for n in range(count):
            energy[np.uint64(n + 2)] += coefficient * signal[np.uint64(n + ORDER - k)]
    mean = np.float32(1e-30)
    for n in range(count + 4):
        energy[n] *= energy[n]
        mean += energy[n] * taper[np.uint64(n + ORDER - 4)] * np.float32(2 / count)
    before = mean
    for n in range(count):
        before = np.float32(_RING) * before + np.float32(1 - _RING) * energy[np.uint64(n + 2)]
        weights[np.uint64(n + ORDER)] = before
    for n in range(count):
        around = np.float32(0.4) * mean
        for k, share in enumerate((1, 3, 4, 3, 1)):
            around += np.float32(share) * energy[np.uint64(n + k)]
        at = np.uint64(n + ORDER)
        weights[at] = taper[at] * (weights[at] + np.float32(0.05) * mean) / around


@fast_kernel
def _factorise(signal: Array, weights: Array, factor: Array) -> None:
    """The Cholesky factor of the weighted covariance of lags 1 upward, with lag zero as its last row."""
    count, order = len(signal) - ORDER, factor.shape[1]
    weighted = np.empty(count, np.float32)
    for i in range(order + 1):
        start = ORDER - (i + 1) % (order + 1)
        for n in range(count):
            weighted[n] = weights[np.uint64(n + ORDER)] * signal[np.uint64(n + start)]
        for j in range(0, min(i + 1, order), 2):
            first = second = np.float32(0)
            for n in range(count):
                first += weighted[n] * signal[np.uint64(n + ORDER - 1 - j)]
                second += weighted[n] * signal[np.uint64(n + ORDER - 2 - j)]
            factor[i, j], factor[i, j + 1] = first, second
    floor = _FLOOR * factor[0, 0] + 1e-30
    for j in range(order):
        for i in range(j, order + 1):
            total = factor[i, j]
            for k in range(j):
                total -= factor[i, k] * factor[j, k]
            factor[i, j] = math.sqrt(max(total, 0.0) + floor) if i == j else total / factor[j, j]


@kernel
def _solve(factor: Array, predictor: Array) -> None:
    """The predictor of any order up to the factor's."""
    predictor[0] = 1.0
    for j in range(len(predictor) - 2, -1, -1):
        total = factor[-1, j]
        for k in range(j + 1, len(predictor) - 1):
            total += factor[k, j] * predictor[k + 1]
        predictor[j + 1] = -total / factor[j, j]


@kernel
def _fit(
    wide: Array, narrow: Array, tapers: tuple[Array, Array], roots: Array, predictors: Array, poles: Array
) -> None:
    lags, trial, factor = np.empty(FINE_ORDER + 1), np.empty(ORDER + 1), np.empty((ORDER + 1, ORDER))
    narrow_factor = np.empty((11, 10))
    weights, thinned = np.zeros(wide.shape[1], np.float32), np.zeros(narrow.shape[1], np.float32)
    for row in range(len(wide)):
        hertz, widths = poles[row, 0], poles[row, 1]
        _plain_lags(wide[row], tapers[0], lags)
        levinson(lags, predictors[row, : FINE_ORDER + 1])
        levinson(lags, trial[:13])
        resonances(trial[:13], float(WIDE), roots[0], hertz[0], widths[0])

        weighted = predictors[row, FINE_ORDER + 1 :]
        levinson(lags, weighted)
        for _ in range(_ROUNDS):
            _closed_phase(wide[row], weighted, tapers[0], weights)
            _factorise(wide[row], weights, factor)
            _solve(factor, weighted)
        for fit, order in ((1, 10), (2, 12), (3, 14)):
            _solve(factor, trial[: order + 1])
            resonances(trial[: order + 1], float(WIDE), roots[fit], hertz[fit], widths[fit])

        _plain_lags(narrow[row], tapers[1], lags[:9])
        levinson(lags, trial[:9])
        resonances(trial[:9], float(NARROW), roots[4], hertz[4], widths[4])
        for n in range(len(thinned)):
            thinned[n] = weights[n * WIDE // NARROW]
        _factorise(narrow[row], thinned, narrow_factor)
        for fit, order in ((5, 8), (6, 10)):
            _solve(narrow_factor, trial[: order + 1])
            resonances(trial[: order + 1], float(NARROW), roots[fit], hertz[fit], widths[fit])


class PoleFinder:
    """Fits the middle 32 ms of each frame, or all of a shorter one."""

    def __init__(self, frames: FramesSpec) -> None:
        self._centre = frames.window // 2
        half_ms = min(WINDOW_MS // 2, int(500 * frames.window / frames.rate - 1.5))
        self._bands = [
            (
                Resampler(frames.rate, rate, 0.47 * rate),
                range(-half_ms * rate // 1000 - 1, half_ms * rate // 1000),
            )
            for rate in (WIDE, NARROW)
        ]
        wide, narrow = (np.hamming(len(wanted) - 1).astype(np.float32) for _, wanted in self._bands)
        self._tapers = wide, narrow
        self.restart()

    def restart(self) -> None:
        """Forget the last frame's roots, from which each search begins."""
        self._roots = np.zeros((FITS, 2, ORDER))

    def __call__(self, frames: Array) -> tuple[Array, Array]:
        """The fine plain and the weighted predictor side by side, and poles by (frame, Hz or width, fit).

        Silence and a pure tone have no poles.
        """
        frames = frames - frames.mean(axis=1, keepdims=True)
        resampled = [resampler(frames, self._centre, wanted) for resampler, wanted in self._bands]
        wide, narrow = (band[:, :-1] * np.float32(-PREEMPHASIS) for band in resampled)
        wide += resampled[0][:, 1:]
        narrow += resampled[1][:, 1:]
        predictors = np.empty((len(frames), FINE_ORDER + ORDER + 2))
        poles = np.full((len(frames), 2, FITS, POLES), np.nan)
        _fit(wide, narrow, self._tapers, self._roots, predictors, poles)
        _find_tones(resampled[1], tones := np.empty(len(frames), bool))
        poles[tones] = np.nan
        return predictors, poles
