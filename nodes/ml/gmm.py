"""Gmms of Gaussians with diagonal covariance."""

import functools
from dataclasses import dataclass

import numpy as np

from sonant.nodes.dsp.kernel import kernel
from sonant.nodes.ml.stored import Stored, stored
from sonant.protocol import Array


@dataclass(frozen=True)
class Gmms(Stored):
    """One mixture for each of many states. A component of zero weight is unused."""

    key = "mixtures"
    weights: Array = stored("states", "components", within=(0, 1))
    means: Array = stored("states", "components", "width", within=(-1e6, 1e6))
    variances: Array = stored("states", "components", "width", within=(1e-9, 1e12))

    def log_likelihoods(self, rows: Array) -> Array:
        """Of finite rows under each state, shaped (rows, states). A row's result depends on no other row."""
        if rows.shape[1] != self.means.shape[2]:
            raise ValueError(f"expected rows of {self.means.shape[2]} values, not {rows.shape[1]}")
        return _score(np.require(rows, np.float32, ["C", "W"]), *self._tables)

    @functools.cached_property
    def _tables(self) -> tuple[Array, Array, Array, Array]:
        """The components in use, side by side, so that the kernel's inner loop runs across them."""
        used = self.weights > 0
        variances = self.variances[used].astype(np.float64)
        peaks = np.log(self.weights[used]) - 0.5 * np.log(2 * np.pi * variances).sum(axis=1)
        return (
            np.array(self.means[used].T, np.float32, order="C"),
            np.array(0.5 / variances.T, np.float32, order="C"),
            peaks.astype(np.float32),
            np.cumsum(used.sum(axis=1)),
        )

    def fault(self) -> str:
        return "" if self.weights.any(axis=1).all() else "leaves a state with no component"


@kernel
def _score(rows: Array, means: Array, precisions: Array, peaks: Array, ends: Array) -> Array:
    scores = np.empty((len(rows), len(ends)), np.float32)
    each = np.empty(len(peaks), np.float32)
    for row in range(len(rows)):
        for component in range(len(peaks)):
            each[component] = peaks[component]
        for column in range(len(means)):
            value = rows[row, column]
            for component in range(len(peaks)):
                offset = value - means[column, component]
                each[component] -= offset * offset * precisions[column, component]
        first = 0
        for state in range(len(ends)):
            total = each[first]
            for component in range(first + 1, ends[state]):
                gap = abs(total - each[component])
                total = max(total, each[component])
                if gap < 16:
                    total += np.log1p(np.exp(-gap))
            scores[row, state] = total
            first = ends[state]
    return scores
