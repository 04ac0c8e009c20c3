"""Frame energy."""

import numpy as np

from sonant.nodes.dsp.filterbank import batches, condition
from sonant.protocol import Array, FramesSpec, Node, TrackSpec, node

SILENCE_DB = -150.0


@node("energy")
class Energy(Node):
    """The mean square of each frame about its mean, in dB from full scale.

    A full-scale sine reads -3 dB and digital silence -150 dB. Column: `energy`.
    """

    def configure(self, frames: FramesSpec) -> TrackSpec:
        self._flat = np.ones(frames.window, np.float32)
        return frames.track("energy")

    def process(self, frames: Array) -> Array:
        power = np.empty((len(frames), 1), np.float32)
        for rows, batch in batches(frames, len(self._flat)):
            condition(batch, self._flat, 0.0)
            power[rows, 0] = np.square(batch, out=batch).mean(axis=1)
        return np.asarray(10 * np.log10(np.maximum(power, 10 ** (SILENCE_DB / 10))))
