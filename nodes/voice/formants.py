"""Formants."""

import numpy as np

from sonant.nodes.voice.lpc import Lpc
from sonant.protocol import Array, FramesSpec, Node, TrackSpec, node


@node("formants")
class Formants(Node):
    """Track F1 to F4 wherever there is voice.

    Columns: `f1` to `f4` in Hz, and `f1_confidence` to `f4_confidence`, from 0 to 1.
    """

    def configure(self, frames: FramesSpec, pitch: TrackSpec) -> TrackSpec:
        self._f0, self._lpc = pitch.index("f0"), Lpc(bandwidths=True)
        names = self._lpc.configure(frames).columns[:4]
        return frames.track(*names, *(f"{name}_confidence" for name in names))

    def process(self, frames: Array, pitch: Array) -> Array:
        track = self._lpc.process(frames)
        track[:, 4:] = 1 / (1 + track[:, 4:] / 500)
        track[np.isnan(pitch[:, self._f0])] = np.nan
        return track
