"""Cepstra of a linear predictor."""

import numpy as np

from sonant.nodes.dsp.filterbank import ENERGY_FLOOR, FULL_SCALE, batches, condition, sine_lifter, taper_of
from sonant.nodes.dsp.kernel import kernel
from sonant.nodes.dsp.prediction import autocorrelations, levinson_predictors
from sonant.protocol import Array, Count, FramesSpec, Node, Share, SonantError, TrackSpec, node


@kernel
def _recurse(predictors: Array, cepstra: Array) -> None:
    order = predictors.shape[1] - 1
    for row in range(len(predictors)):
        for n in range(1, cepstra.shape[1]):
            total = n * predictors[row, n] if n <= order else 0.0
            for k in range(max(1, n - order), n):
                total += k * cepstra[row, k] * predictors[row, n - k]
            cepstra[row, n] = -total / n


def all_pole_cepstra(lags: Array, count: int) -> Array:
    """c0 onwards of the all-pole model of each row's autocorrelation. c0 is the log of its error energy."""
    predictors, errors = levinson_predictors(lags)
    cepstra = np.empty((len(lags), count))
    cepstra[:, 0] = np.log(np.maximum(errors, ENERGY_FLOOR))
    _recurse(predictors, cepstra)
    return cepstra.astype(np.float32)


@node("lpcc")
class Lpcc(Node):
    """Linear-prediction cepstra, weighted by a raised sine (Juang, Rabiner and Wilpon 1987).

    Each frame loses its mean, is pre-emphasised and is given a Hamming window. The predictor comes from its
    autocorrelation by Levinson's recursion. The values do not depend on the level, and digital silence
    gives zeros. Columns: `lpcc1` upwards. With a `delta` node the default gives the 24 values of Vimala
    and Radha (2014).
    """

    coefficients: Count = 12
    """Number of columns."""
    order: Count = 12
    """Poles of the predictor."""
    preemphasis: Share = 0.97
    """Share of the previous sample taken from each sample."""
    lifter: bool = True
    """Whether to weight them by a raised sine as long as their number."""

    def configure(self, frames: FramesSpec) -> TrackSpec:
        if self.order >= frames.window:
            raise SonantError(f"order must be less than the {frames.window} samples of a frame.")
        self._taper = (taper_of("hamming", frames.window) * FULL_SCALE).astype(np.float32)
        self._gains = sine_lifter(self.coefficients + 1, self.coefficients if self.lifter else 0)
        return frames.track(*(f"lpcc{n + 1}" for n in range(self.coefficients)))

    def process(self, frames: Array) -> Array:
        lags = np.empty((len(frames), self.order + 1))
        for rows, batch in batches(frames, len(self._taper)):
            condition(batch, self._taper, float(self.preemphasis))
            lags[rows] = autocorrelations(batch, self.order)
        return np.asarray(all_pole_cepstra(lags, self.coefficients + 1)[:, 1:] * self._gains[1:])
