"""Candidate periods, and the evidence for each, from normalised cross-correlation (Talkin 1995).

Inner loops index by unsigned numbers, which spares numba its test for negative ones and lets them vectorise.
"""

import math

import numpy as np

from sonant.nodes.dsp.kernel import fast_kernel, kernel
from sonant.nodes.signal.windows import Context
from sonant.protocol import Array

RATE = 8000
STEP = 80
"""Samples from one analysis to the next. Each correlates two stretches of twice this length."""
CANDIDATES = 5
MIDDLE_PERIOD = 40
"""Periods are given as the logarithm of their ratio to this many samples."""

_SHORTEST, _LONGEST = 7, 140
_LAGS = _LONGEST + 4
REACH = STEP + _LONGEST // 2 + 1
"""Samples needed on each side of an analysis."""

# What is known of a candidate: its period, then the same measures in each of the two bands.
LOG_PERIOD, _STRENGTH = 0, 1
_BAND = 2
_PER_BAND = 16
_WHOLE, _MIDDLE, _EARLY, _LATE, _GROWTH, _HALF, _THIRD, _DOUBLE = range(8)
_TROUGH, _RIVAL, _BEFORE, _BEST, _DULLNESS, _UNDER_PEAK, _OVER_FLOOR, _BALANCE = range(8, _PER_BAND)
EVIDENCE = _BAND + 2 * _PER_BAND
LOCAL = tuple(_BAND + band * _PER_BAND + k for band in (0, 1) for k in (_WHOLE, _MIDDLE, _GROWTH, _DULLNESS))
"""The evidence that says most about whether there is voice at this very moment."""
SETTING = tuple(_BAND + band * _PER_BAND + k for band in (0, 1) for k in (_UNDER_PEAK, _OVER_FLOOR))
"""The evidence that places the moment among the last seconds."""

# Curves over lag: the correlation now and a step ago, and its lowest point and highest peak up to each lag.
_NOW, _EARLIER, _TROUGHS, _RIVALS = range(4)
# Its parts: the sums over each half of a stretch, one of which the next step reuses, and a stretch's scale.
_EARLY_SUMS, _LATE_SUMS, _SCALES = range(4, 7)

_SILENCE = 2 * STEP * 1e-11
_PEAK_FALL, _FLOOR_RISE = 0.007, 0.01
_HANDICAP = 0.05 * np.log2(np.arange(_LAGS).clip(1))


@kernel
def _split_bands(samples: Array, state: Array, bands: Array) -> None:
    """Remove rumble, then make one band of the first harmonics and one of the formant region."""
    rumble, drift, low, slope, last = state[0], state[1], state[2], state[3], state[4]
    for n in range(len(samples)):
        # Two state-variable filters. The tiny constants keep silence clear of slow denormal numbers.
        clean = samples[n] + 1e-9 - rumble - 1.4 * drift
        drift += 0.04 * clean + 1e-20
        rumble += 0.04 * drift
        slope += 0.5 * (clean + 1e-9 - low - 1.1 * slope) + 1e-12
        low += 0.5 * slope
        bands[n, 0], bands[n, 1] = low, clean - 0.9 * last + 1e-9
        last = clean
    state[0], state[1], state[2], state[3], state[4] = rumble, drift, low, slope, last


@kernel
def _vertex(left: float, middle: float, right: float) -> tuple[float, float]:
    """The offset and height of the top of a parabola through three points, or else the middle one."""
    bend = 2 * middle - left - right
    shift = min(1.0, max(-1.0, 0.5 * (right - left) / bend)) if bend > 1e-9 else 0.0
    return shift, middle + 0.5 * shift * (right - left - bend * shift)


@fast_kernel
def _correlate(signal: Array, energy: Array, curves: Array) -> None:
    """Correlate stretches that lie evenly about the centre, so that every lag speaks of the same moment."""
    total = 0.0
    for n in range(2 * REACH + 1):
        total += np.float64(signal[n]) ** 2
        energy[n + 1] = total
    for n in range(_LAGS):
        curves[_SCALES, n] = 1 / math.sqrt(energy[n + 2 * STEP] - energy[n] + _SILENCE)
    for lag in range(_LAGS):
        curves[_EARLIER, lag], curves[_EARLY_SUMS, lag] = curves[_NOW, lag], curves[_LATE_SUMS, lag]
    for half in range(0, _LAGS // 2, 2):
        first, second = REACH - half, REACH + half
        a = b = c = d = np.float32(0)
        for n in range(STEP):
            near, far = signal[np.uint64(first + n)], signal[np.uint64(first + n - 1)]
            a += near * signal[np.uint64(second + n)]
            b += near * signal[np.uint64(second + n + 1)]
            c += far * signal[np.uint64(second + n + 1)]
            d += far * signal[np.uint64(second + n + 2)]
        curves[_LATE_SUMS, 2 * half], curves[_LATE_SUMS, 2 * half + 1] = a, b
        curves[_LATE_SUMS, 2 * half + 2], curves[_LATE_SUMS, 2 * half + 3] = c, d
    for lag in range(_LAGS):
        start = REACH - STEP - (lag >> 1)
        scale = curves[_SCALES, np.uint64(start)] * curves[_SCALES, np.uint64(start + lag)]
        curves[_NOW, lag] = (curves[_EARLY_SUMS, lag] + curves[_LATE_SUMS, lag]) * scale
    trough, rival = 1.0, -0.5
    for lag in range(1, _LONGEST + 1):
        value = curves[_NOW, lag]
        is_peak = (value > curves[_NOW, lag - 1]) & (value >= curves[_NOW, lag + 1])
        curves[_TROUGHS, lag] = trough = min(trough, value)
        curves[_RIVALS, lag] = rival = max(rival, value if is_peak else -0.5)


@kernel
def _pick_periods(curves: Array, blend: Array, periods: Array, scores: Array) -> None:
    """Find the best peaks, a little in favour of short ones. Spare places repeat the best."""
    for lag in range(_LAGS):
        blend[lag] = 0.65 * curves[0, _NOW, lag] + 0.35 * curves[1, _NOW, lag]
    for k in range(CANDIDATES):
        periods[k], scores[k] = MIDDLE_PERIOD, -9.0
    for lag in range(_SHORTEST, _LONGEST + 1):
        if (blend[lag] > blend[lag - 1]) & (blend[lag] >= blend[lag + 1]):
            shift, height = _vertex(blend[lag - 1], blend[lag], blend[lag + 1])
            period, score = lag + shift, height - _HANDICAP[lag]
            for k in range(CANDIDATES):
                if score > scores[k]:
                    periods[k], period = period, periods[k]
                    scores[k], score = score, scores[k]
    for k in range(CANDIDATES):
        if scores[k] == -9.0:
            periods[k] = periods[0]
        # A short period is read more finely from the peak several periods along.
        multiple = int(48 / periods[k])
        if multiple > 1:
            far = int(multiple * periods[k] + 0.5)
            shift, height = _vertex(blend[far - 1], blend[far], blend[far + 1])
            if abs(shift) < 1 and height > 0.8 * blend[int(periods[k] + 0.5)]:
                periods[k] = (far + shift) / multiple


@fast_kernel
def _weigh(signal: Array, energy: Array, curves: Array, periods: Array, out: Array, base: int) -> None:
    """One band's evidence for each period."""
    for k in range(CANDIDATES):
        period = periods[k]
        lag = int(period + 0.5)
        first, middle = REACH - STEP - lag // 2, np.float32(0)
        for n in range(STEP):
            middle += (
                signal[np.uint64(first + STEP // 2 + n)] * signal[np.uint64(first + STEP // 2 + lag + n)]
            )
        for measure, start, product in (
            (_EARLY, first, curves[_EARLY_SUMS, lag]),
            (_MIDDLE, first + STEP // 2, np.float64(middle)),
            (_LATE, first + STEP, curves[_LATE_SUMS, lag]),
        ):
            earlier = energy[start + STEP] - energy[start] + _SILENCE
            later = energy[start + lag + STEP] - energy[start + lag] + _SILENCE
            out[k, base + measure] = product / math.sqrt(earlier * later)
            if measure == _MIDDLE:
                out[k, base + _GROWTH] = 2 * (later - earlier) / (later + earlier)
        for measure, multiple in ((_WHOLE, 1.0), (_HALF, 1 / 2), (_THIRD, 1 / 3), (_DOUBLE, 2.0)):
            near = min(int(multiple * period + 0.5), _LAGS - 2)
            height = _vertex(curves[_NOW, near - 1], curves[_NOW, near], curves[_NOW, near + 1])[1]
            out[k, base + measure] = height if near < _LAGS - 2 else 0.0
        before = -1.0
        for near in range(int(0.95 * period + 0.5), min(int(1.05 * period + 1.5), _LAGS)):
            before = max(before, curves[_EARLIER, near])
        out[k, base + _BEFORE] = before
        out[k, base + _TROUGH] = curves[_TROUGHS, lag - 3]
        out[k, base + _RIVAL] = curves[_RIVALS, lag - 3]
        out[k, base + _BEST] = curves[_RIVALS, _LONGEST]


@kernel
def _analyse(bands: Array, curves: Array, extremes: Array, evidence: Array, levels: Array) -> None:
    energies, loudness = np.zeros((2, 2 * REACH + 2)), np.zeros(2)
    blend, periods, scores = np.zeros(_LAGS), np.zeros(CANDIDATES), np.zeros(CANDIDATES)
    for step in range(len(evidence)):
        for band in range(2):
            _correlate(bands[band, step * STEP :], energies[band], curves[band])
            for half in range(2):
                start = REACH + (half - 1) * (STEP // 2)
                power = energies[band, start + STEP // 2] - energies[band, start]
                levels[step, 2 * band + half] = math.log(power + _SILENCE)
            loudness[band] = math.log(energies[band, REACH + STEP] - energies[band, REACH - STEP] + _SILENCE)
            extremes[band, 0] = max(loudness[band], extremes[band, 0] - _PEAK_FALL)
            extremes[band, 1] = min(loudness[band], extremes[band, 1] + _FLOOR_RISE)
        _pick_periods(curves, blend, periods, scores)
        out = evidence[step]
        for band in range(2):
            base = _BAND + band * _PER_BAND
            _weigh(bands[band, step * STEP :], energies[band], curves[band], periods, out, base)
            for k in range(CANDIDATES):
                out[k, base + _DULLNESS] = curves[band, _NOW, 3 - 2 * band]
                out[k, base + _UNDER_PEAK] = min(extremes[band, 0] - loudness[band], 12) / 4
                out[k, base + _OVER_FLOOR] = min(loudness[band] - extremes[band, 1], 7) / 4
                out[k, base + _BALANCE] = curves[0, _NOW, 8] if band else (loudness[0] - loudness[1]) / 4
        for k in range(CANDIDATES):
            out[k, LOG_PERIOD] = math.log(periods[k] / MIDDLE_PERIOD)
            out[k, _STRENGTH] = max(scores[k] - scores[0], -1.0)


def to_hertz(log_periods: Array) -> Array:
    return np.asarray(RATE / MIDDLE_PERIOD * np.exp(-log_periods))


class Periodicity:
    """Turns a stream of 8 kHz samples into evidence, one step in each 10 ms."""

    def __init__(self) -> None:
        self._filters = np.zeros(5)
        self._context = Context(REACH, REACH, STEP)
        self._curves = np.zeros((2, _SCALES + 1, _LAGS))
        self._extremes = np.array([[-np.inf, np.inf]] * 2)

    def push(self, samples: Array) -> tuple[Array, Array]:
        """Evidence shaped (steps, candidates, measures), and each band's log energy in each half step."""
        bands = np.empty((len(samples), 2), np.float32)
        _split_bands(samples, self._filters, bands)
        stretch = self._context.push(bands)
        steps = max(0, (len(stretch) - self._context.width) // STEP + 1)
        evidence, levels = (
            np.empty((steps, CANDIDATES, EVIDENCE), np.float32),
            np.empty((steps, 4), np.float32),
        )
        _analyse(stretch.T.copy(), self._curves, self._extremes, evidence, levels)
        return evidence, levels
