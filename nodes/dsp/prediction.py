"""Linear prediction: kernels for one frame, and functions that apply them to a block of frames.

A predictor is the polynomial `1 + a[1] z^-1 + … + a[p] z^-p`, with its leading one.
"""

import numpy as np

from sonant.nodes.dsp.kernel import fast_kernel, kernel
from sonant.protocol import Array

_ROOT_TOLERANCE = 3e-5
_ROOT_ROUNDS = 60
# Roots are refined sixteen at a time in one flat array, as fixed offsets let the compiler vectorise.
_LANES = 16
_X, _Y, _VALUE_X, _VALUE_Y, _SLOPE_X, _SLOPE_Y, _PUSH_X, _PUSH_Y = range(0, 8 * _LANES, _LANES)


@fast_kernel
def autocorrelate(signal: Array, lags: Array) -> None:
    """Fill `lags` with the signal's autocorrelation from lag zero up."""
    for lag in range(len(lags)):
        total = 0.0
        for n in range(len(signal) - lag):
            total += signal[n] * signal[np.uint64(n + lag)]
        lags[lag] = total


@kernel
def _add_reflection(predictor: Array, order: int, reflection: float) -> None:
    for k in range(order // 2 + 1):
        low, high = predictor[k], predictor[order - k]
        predictor[k], predictor[order - k] = low + reflection * high, high + reflection * low


@kernel
def levinson(lags: Array, predictor: Array) -> float:
    """Fill `predictor` from an autocorrelation and return the error energy. Silence predicts nothing."""
    predictor[:] = 0.0
    predictor[0] = 1.0
    error: float = lags[0]
    for order in range(1, len(predictor)):
        if not error > 1e-13 * lags[0]:
            break
        total = 0.0
        for k in range(order):
            total += predictor[k] * lags[order - k]
        reflection = -total / error
        _add_reflection(predictor, order, reflection)
        error *= 1 - reflection * reflection
    return max(error, 0.0)


@fast_kernel
def _find_roots(predictor: Array, real: Array, imaginary: Array) -> None:
    """Move `real` and `imaginary` to a predictor's roots, by the Aberth-Ehrlich iteration."""
    order = len(real)
    if not 1e-6 < real[0] ** 2 + imaginary[0] ** 2 < 100:
        for k in range(order):
            angle = (2 * np.pi * k + 1.5) / order
            real[k], imaginary[k] = 0.9 * np.cos(angle), 0.9 * np.sin(angle)
    # A slight turn lets a conjugate pair part on the real axis.
    for k in range(order):
        real[k], imaginary[k] = real[k] - 0.01 * imaginary[k], imaginary[k] + 0.01 * real[k]
    work = np.zeros(8 * _LANES)
    for _ in range(_ROOT_ROUNDS):
        moved = 0.0
        for first in range(0, order, _LANES):
            for k in range(_LANES):
                root = min(first + k, order - 1)
                work[_X + k], work[_Y + k], work[_VALUE_X + k] = real[root], imaginary[root], 1.0
            for k in range(_VALUE_Y, len(work)):
                work[k] = 0.0
            for j in range(order):
                coefficient, other_x, other_y = predictor[j + 1], real[j], imaginary[j]
                for k in range(_LANES):
                    x, y, vx, vy = work[_X + k], work[_Y + k], work[_VALUE_X + k], work[_VALUE_Y + k]
                    sx, sy = work[_SLOPE_X + k], work[_SLOPE_Y + k]
                    work[_SLOPE_X + k], work[_SLOPE_Y + k] = sx * x - sy * y + vx, sx * y + sy * x + vy
                    work[_VALUE_X + k], work[_VALUE_Y + k] = vx * x - vy * y + coefficient, vx * y + vy * x
                    x, y = x - other_x, y - other_y
                    nearness = 1 / (x * x + y * y + 1e-100)
                    work[_PUSH_X + k] += x * nearness
                    work[_PUSH_Y + k] -= y * nearness
            for k in range(min(_LANES, order - first)):
                vx, vy, px, py = work[_VALUE_X + k], work[_VALUE_Y + k], work[_PUSH_X + k], work[_PUSH_Y + k]
                x, y = work[_SLOPE_X + k] - vx * px + vy * py, work[_SLOPE_Y + k] - vx * py - vy * px
                size = 1 / (x * x + y * y + 1e-300)
                real[first + k] -= (vx * x + vy * y) * size
                imaginary[first + k] -= (vy * x - vx * y) * size
                moved += (vx * vx + vy * vy) * size
        if not moved > _ROOT_TOLERANCE:
            break


@kernel
def resonances(predictor: Array, rate: float, roots: Array, hertz: Array, widths: Array) -> None:
    """Fill `hertz` and `widths` with the lowest poles above the real axis, in order, as far as they go.

    `roots` holds the real and imaginary parts of a first guess, or zeros, and is left holding the roots.
    """
    order = len(predictor) - 1
    while order and predictor[order] == 0:
        order -= 1
    if order < 2:
        return
    real, imaginary = roots[0, :order], roots[1, :order]
    _find_roots(predictor, real, imaginary)
    count = 0
    for k in range(order):
        if not imaginary[k] > 1e-4:
            continue
        frequency = np.arctan2(imaginary[k], real[k]) * rate / (2 * np.pi)
        place = count
        while place and hertz[place - 1] > frequency:
            if place < len(hertz):
                hertz[place], widths[place] = hertz[place - 1], widths[place - 1]
            place -= 1
        if place < len(hertz):
            hertz[place] = frequency
            widths[place] = abs(np.log(real[k] ** 2 + imaginary[k] ** 2)) * rate / (2 * np.pi)
        count = min(count + 1, len(hertz))


@kernel
def _autocorrelate_rows(signals: Array, lags: Array) -> None:
    for row in range(len(signals)):
        autocorrelate(signals[row], lags[row])


@kernel
def _levinson_rows(lags: Array, predictors: Array, errors: Array) -> None:
    for row in range(len(lags)):
        errors[row] = levinson(lags[row], predictors[row])


@kernel
def _burg_rows(signals: Array, predictors: Array) -> None:
    for row in range(len(signals)):
        forward, backward = signals[row].copy(), signals[row].copy()
        predictors[row, 0] = 1.0
        for order in range(1, predictors.shape[1]):
            cross = power = 0.0
            for n in range(order, len(forward)):
                cross += forward[n] * backward[n - order]
                power += forward[n] ** 2 + backward[n - order] ** 2
            if not power > 0:
                break
            reflection = -2 * cross / power
            _add_reflection(predictors[row], order, reflection)
            for n in range(order, len(forward)):
                ahead, behind = forward[n], backward[n - order]
                forward[n], backward[n - order] = ahead + reflection * behind, behind + reflection * ahead


@kernel
def _resonance_rows(predictors: Array, rate: float, hertz: Array, widths: Array) -> None:
    for row in range(len(predictors)):
        resonances(predictors[row], rate, np.zeros((2, predictors.shape[1])), hertz[row], widths[row])


def _rows(block: Array) -> Array:
    """The one array type that the kernels are compiled for."""
    return np.require(block, np.float64, ("C", "W"))


def autocorrelations(signals: Array, order: int) -> Array:
    """Lags 0 to `order` of each row."""
    lags = np.empty((len(signals), order + 1))
    _autocorrelate_rows(_rows(signals), lags)
    return lags


def levinson_predictors(lags: Array) -> tuple[Array, Array]:
    """The predictor of each row of lags, and its error energy."""
    predictors, errors = np.empty(lags.shape), np.empty(len(lags))
    _levinson_rows(_rows(lags), predictors, errors)
    return predictors, errors


def burg_predictors(signals: Array, order: int) -> Array:
    """The predictor of each row by Burg's method."""
    predictors = np.zeros((len(signals), order + 1))
    _burg_rows(_rows(signals), predictors)
    return predictors


def lowest_resonances(predictors: Array, rate: float, count: int) -> tuple[Array, Array]:
    """Frequency and bandwidth in Hz of each predictor's lowest poles, with NaN where it has too few."""
    hertz, widths = np.full((2, len(predictors), count), np.nan)
    _resonance_rows(_rows(predictors), float(rate), hertz, widths)
    return hertz, widths
