"""Rates of change of a track."""

from typing import Annotated

import msgspec
import numpy as np

from sonant.nodes.signal.windows import Context
from sonant.protocol import Array, Item, Millis, Node, TrackSpec, node


def slopes(rows: Array, reach: int) -> Array:
    """Least-squares change per row, for each row that has `reach` others on both sides."""
    count = len(rows) - 2 * reach
    total = np.zeros((count, rows.shape[1]), np.float32)
    for step in range(1, reach + 1):
        total += step * (rows[reach + step :][:count] - rows[reach - step :][:count])
    return total / np.float32(reach * (reach + 1) * (2 * reach + 1) / 3)


class Differences:
    """Appends slopes, then slopes of slopes and so on up to `order`, to a stream of rows."""

    def __init__(self, columns: int, reach: int, order: int) -> None:
        self._columns, self._reach, self._order = columns, reach, order
        self._context = Context(reach * order, reach * order)

    def push(self, rows: Array) -> Array:
        return self._extend(self._context.push(rows))

    def drain(self) -> Array:
        return self._extend(self._context.drain(np.empty((0, self._columns), np.float32)))

    def _extend(self, stretch: Array) -> Array:
        if not len(stretch):
            return np.empty((0, self._columns * (self._order + 1)), np.float32)
        layers = [stretch]
        for _ in range(self._order):
            layers.append(slopes(layers[-1], self._reach))
        count = len(layers[-1])
        return np.concatenate([layer[(len(layer) - count) // 2 :][:count] for layer in layers], axis=1)


def with_differences(columns: tuple[str, ...], order: int) -> list[str]:
    return [*columns, *(f"{'d' * n}_{column}" for n in range(1, order + 1) for column in columns)]


@node("delta")
class Delta(Node):
    """Append each column's regression slope, in units a row (Furui 1986).

    Past the ends of a recording its first or last row is held. A slope that reaches an empty value is
    empty. Columns: the input's, then `d_` and each name, then `dd_` and each name.
    """

    reach_ms: Millis = 20
    """How far the regression reaches on each side. One row at least."""
    order: Annotated[int, msgspec.Meta(ge=1, le=3)] = 1
    """1 for first differences, 2 for second differences as well."""

    def configure(self, track: TrackSpec) -> TrackSpec:
        self._columns = len(track.columns)
        self._reach = max(1, track.rows(self.reach_ms))
        self.lookahead_ms = self.order * self._reach * track.hop_ms
        return track.track(*with_differences(track.columns, self.order))

    def start(self, item: Item) -> None:
        self._differences = Differences(self._columns, self._reach, self.order)

    def process(self, track: Array) -> Array:
        return self._differences.push(track)

    def finish(self) -> Array:
        return self._differences.drain()
