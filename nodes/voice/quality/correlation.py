"""Normalised cross-correlation, and its peaks between samples."""

import numpy as np

from sonant.nodes.dsp.kernel import fast_kernel, kernel
from sonant.protocol import Array

MARGIN = 3
"""Values that must stand on each side of a peak for `refine_peak`."""

_POLYNOMIAL = np.linalg.inv(np.vander(np.arange(-MARGIN, MARGIN + 1.0)))
_NEWTON_STEPS = 3
_TINY = 1e-30


@fast_kernel
def _dot(first: Array, second: Array) -> float:
    total = np.float32(0)
    for n in range(len(first)):
        total += first[n] * second[n]
    return float(total)


@kernel
def correlate(samples: Array, start: int, width: int, first_lag: int, count: int) -> Array:
    """Pearson's correlation of `width` samples from `start` with the same at each of `count` lags."""
    own = samples[start : start + width] - np.float32(samples[start : start + width].mean())
    power = _dot(own, own)
    others = samples[start + first_lag : start + first_lag + count + width] - np.float32(samples[start])
    total = squares = 0.0
    for n in range(width):
        total += others[n]
        squares += float(others[n]) ** 2
    result = np.empty(count)
    for lag in range(count):
        spread = max(squares - total * total / width, 0.0)
        result[lag] = _dot(own, others[lag : lag + width]) / np.sqrt(power * spread + _TINY)
        leaving, coming = float(others[lag]), float(others[lag + width])
        total += coming - leaving
        squares += coming * coming - leaving * leaving
    return result


@kernel
def refine_peak(values: Array, index: int) -> tuple[float, float]:
    """The place and height of the peak at `index`, on the polynomial through its neighbours.

    A parabola's error would pass for noise 35 dB down in a bright voice.
    """
    coefficients = np.zeros(2 * MARGIN + 1)
    for power in range(len(coefficients)):
        for n in range(len(coefficients)):
            coefficients[power] += _POLYNOMIAL[power, n] * values[index - MARGIN + n]
    shift = height = 0.0
    for _ in range(_NEWTON_STEPS):
        height = slope = half_curvature = 0.0
        for coefficient in coefficients:
            half_curvature = half_curvature * shift + slope
            slope = slope * shift + height
            height = height * shift + coefficient
        if half_curvature < 0:
            shift = min(1.0, max(-1.0, shift - slope / (2 * half_curvature)))
    return index + shift, height


@kernel
def highest_peak(values: Array) -> tuple[float, float]:
    """The place and height of the highest local maximum, or NaN and -1 if there is none."""
    best = -1
    for n in range(MARGIN, len(values) - MARGIN):
        if values[n - 1] < values[n] >= values[n + 1] and (best < 0 or values[n] > values[best]):
            best = n
    return refine_peak(values, best) if best >= 0 else (np.nan, -1.0)
