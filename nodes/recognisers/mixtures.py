"""Mixtures of Gaussians with diagonal covariance."""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np

from sonant.nodes.kernel import kernel
from sonant.nodes.recognisers.base import Learnt
from sonant.nodes.recognisers.stored import damaged, stored_floats
from sonant.protocol import Array


@dataclass(frozen=True)
class Mixtures:
    """One mixture for each of many states. A component of zero weight is unused."""

    weights: Array
    """Shaped (states, components)."""
    means: Array
    """Shaped (states, components, columns), as the variances are."""
    variances: Array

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

    def store(self, name: str = "mixtures") -> Learnt:
        return {f"{name}.{field}": getattr(self, field) for field in ("weights", "means", "variances")}

    @classmethod
    def restore(cls, learnt: Learnt, width: int, states: int, name: str = "mixtures") -> Self:
        weights = stored_floats(learnt, f"{name}.weights", states, None, within=(0, 1))
        if not weights.any(axis=1).all():
            raise damaged(f"{name}.weights", "leaves a state with no component")
        return cls(
            weights,
            stored_floats(learnt, f"{name}.means", *weights.shape, width, within=(-1e6, 1e6)),
            stored_floats(learnt, f"{name}.variances", *weights.shape, width, within=(1e-9, 1e12)),
        )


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
