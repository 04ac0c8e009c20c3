"""Linear prediction: kernels for one frame, and functions that apply them to a block of frames.

A predictor is the polynomial `1 + a[1] z^-1 + … + a[p] z^-p`, with its leading one.
"""

import numpy as np

from sonant.nodes.kernel import fast_kernel, kernel
from sonant.protocol import Array

_ROOT_TOLERANCE = 1e-9
_ROOT_ROUNDS = 60


@fast_kernel
def autocorrelate(signal: Array, lags: Array) -> None:
    """Fill `lags` with the signal's autocorrelation from lag zero up."""
    for lag in range(len(lags)):
        later = signal[lag:]
        total = 0.0
        for n in range(len(later)):
            total += signal[n] * later[n]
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
def find_roots(predictor: Array, real: Array, imaginary: Array) -> None:
    """Fill `real` and `imaginary` with a predictor's roots, by the Aberth-Ehrlich iteration."""
    order = len(real)
    work = np.empty((6, order))
    value_x, value_y, slope_x, slope_y, push_x, push_y = work[0], work[1], work[2], work[3], work[4], work[5]
    # Poles of speech lie just inside the unit circle. The offset lets a conjugate pair part on the real axis.
    turn_x, turn_y = np.cos(2 * np.pi / order), np.sin(2 * np.pi / order)
    x, y = 0.9 * np.cos(2.4 / order), 0.9 * np.sin(2.4 / order)
    for k in range(order):
        real[k], imaginary[k] = x, y
        x, y = x * turn_x - y * turn_y, x * turn_y + y * turn_x
    for _ in range(_ROOT_ROUNDS):
        for k in range(order):
            value_x[k], value_y[k], slope_x[k], slope_y[k], push_x[k], push_y[k] = 1, 0, 0, 0, 0, 0
        for j in range(order):
            coefficient, other_x, other_y = predictor[j + 1], real[j], imaginary[j]
            for k in range(order):
                x, y = real[k], imaginary[k]
                sx, sy, vx, vy = slope_x[k], slope_y[k], value_x[k], value_y[k]
                slope_x[k], slope_y[k] = sx * x - sy * y + vx, sx * y + sy * x + vy
                value_x[k], value_y[k] = vx * x - vy * y + coefficient, vx * y + vy * x
            for k in range(order):
                x, y = real[k] - other_x, imaginary[k] - other_y
                nearness = 1 / (x * x + y * y + 1e-100)
                push_x[k] += x * nearness
                push_y[k] -= y * nearness
        moved = 0.0
        for k in range(order):
            vx, vy = value_x[k], value_y[k]
            x = slope_x[k] - vx * push_x[k] + vy * push_y[k]
            y = slope_y[k] - vx * push_y[k] - vy * push_x[k]
            size = 1 / (x * x + y * y + 1e-300)
            real[k] -= (vx * x + vy * y) * size
            imaginary[k] -= (vy * x - vx * y) * size
            moved += (vx * vx + vy * vy) * size
        if not moved > _ROOT_TOLERANCE:
            break


@kernel
def resonances(predictor: Array, rate: float, hertz: Array, widths: Array) -> int:
    """Fill `hertz` and `widths` with the lowest poles above the real axis, in order. Returns how many."""
    order = len(predictor) - 1
    while order and predictor[order] == 0:
        order -= 1
    if order < 2:
        return 0
    real, imaginary = np.empty(order), np.empty(order)
    find_roots(predictor, real, imaginary)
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
    return count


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
        resonances(predictors[row], rate, hertz[row], widths[row])


def _rows(block: Array) -> Array:
    """The one array type that the kernels are compiled for."""
    return np.require(block, np.float64, "CW")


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
