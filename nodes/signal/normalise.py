"""Running normalisation of a track."""

import numpy as np

from sonant.nodes.dsp.kernel import kernel
from sonant.protocol import Array, Item, Millis, Node, TrackSpec, node


@kernel
def _normalise(rows: Array, memory: float, scale: bool, moments: Array) -> None:
    """In place. `moments` carries each column's count, mean and variance from one block to the next."""
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            if not np.isfinite(rows[row, column]):
                continue
            count = min(moments[0, column] + 1, memory)
            step = rows[row, column] - moments[1, column]
            mean = moments[1, column] + step / count
            variance = (1 - 1 / count) * (moments[2, column] + step * step / count)
            moments[0, column], moments[1, column], moments[2, column] = count, mean, variance
            centred = rows[row, column] - mean
            if scale:
                centred = centred / np.sqrt(variance) if variance > 1e-12 * mean * mean else 0.0
            rows[row, column] = centred


@node("normalise")
class Normalise(Node):
    """Take from each column its running mean, which removes a microphone's colouring from cepstra.

    It uses only the rows so far, so a file and a microphone give the same values, and the first row is
    zero. All rows count equally until `memory_ms` has passed, and then old ones fade exponentially. Empty
    values stay empty and do not count. Columns keep their names.
    """

    memory_ms: Millis = 3000
    """Time constant of the running mean."""
    variance: bool = False
    """Whether to divide by the running standard deviation as well."""

    def configure(self, track: TrackSpec) -> TrackSpec:
        self._track = track
        self._memory = float(max(2, track.rows(self.memory_ms)))
        return track

    def start(self, item: Item) -> None:
        self._moments = np.zeros((3, len(self._track.columns)))

    def process(self, track: Array) -> Array:
        rows = np.array(track, np.float32, order="C")
        _normalise(rows, self._memory, self.variance, self._moments)
        return rows
