"""Dynamic time warping of one segment against many templates."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sonant.nodes.dsp.kernel import kernel
from sonant.nodes.ml.stored import Stored, stored
from sonant.protocol import Array

# Rows of the segment compared at once, which bounds memory however long it is.
_BATCH = 64


@dataclass(frozen=True)
class Templates(Stored):
    """Segments of finite, standardised rows, end to end."""

    key = "templates"
    rows: Array = stored("rows", "width")
    lengths: Array = stored("templates", least=1, below=2**31)

    @classmethod
    def of(cls, segments: Sequence[Array]) -> Self:
        return cls(np.concatenate(segments, dtype=np.float32), np.array([len(rows) for rows in segments]))

    def distances(self, rows: Array) -> Array:
        """The mean Euclidean distance between rows along the best warp to each template.

        Steps are symmetric (Sakoe and Chiba 1978): a diagonal one counts twice, so that every warp has the
        same weight, the sum of the two lengths. No slope is forbidden, so any two segments have a distance.
        """
        rows = np.asarray(rows, np.float32)
        ends = np.cumsum(self.lengths)
        totals = np.full(len(self.rows), np.inf, np.float32)
        for first in range(0, len(rows), _BATCH):
            batch = rows[first : first + _BATCH]
            extended = np.column_stack([batch, np.ones(len(batch), np.float32), np.square(batch).sum(axis=1)])
            _advance(extended @ self._expansion, totals, ends, first == 0)
        distances: Array = totals[ends - 1] / (len(rows) + self.lengths)
        return distances

    @functools.cached_property
    def _expansion(self) -> Array:
        """Multiplies [x, 1, |x|²] to give the squared distance from x to every template row."""
        return np.vstack([-2 * self.rows.T, np.square(self.rows).sum(axis=1), np.ones_like(self.rows[:, 0])])

    def fault(self) -> str:
        return "" if self.lengths.sum() == len(self.rows) else "has lengths that do not add up to its rows"


@kernel
def _advance(squared: Array, totals: Array, ends: Array, starting: bool) -> None:
    """Carry `totals`, the cheapest warp that ends on each template row, down these rows of the segment."""
    never = np.float32(np.inf)
    for row in range(len(squared)):
        costs = squared[row]
        for column in range(len(costs)):
            costs[column] = np.sqrt(max(costs[column], np.float32(0)))
        first = 0
        for end in ends:
            left = never
            diagonal = np.float32(0) if starting and row == 0 else never
            for column in range(first, end):
                cost, above = costs[column], totals[column]
                left = min(left, min(above, diagonal + cost)) + cost
                totals[column] = left
                diagonal = above
            first = end
