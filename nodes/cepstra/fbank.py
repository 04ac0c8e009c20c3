"""Log mel band energies."""

from functools import partial

import numpy as np

from sonant.nodes.dsp.filterbank import Filterbank, Taper, band_limits, mel_weights
from sonant.protocol import Array, Count, FramesSpec, Hertz, Node, Share, TrackSpec, node


@node("fbank")
class Fbank(Node):
    """The natural log of the energy in triangular mel bands, as Kaldi computes it without dither.

    Each frame loses its mean, is pre-emphasised and is tapered. Energies are those of 16-bit sample
    values. After a `highpass` node the bands share out what it passes. Columns: `fbank0` upwards, from the
    lowest band.
    """

    bands: Count = 24
    """Number of mel bands."""
    low_hz: Hertz = 20
    """Foot of the lowest band."""
    high_hz: Hertz = 8000
    """Foot of the highest band, or half the sample rate if that is lower."""
    preemphasis: Share = 0.97
    """Share of the previous sample taken from each sample. Set 0 after a `preemphasis` node."""
    taper: Taper = "hamming"
    """The window: `hamming`, `hann` or Kaldi's `povey`."""

    def configure(self, frames: FramesSpec) -> TrackSpec:
        lowest, highest = frames.band
        low_hz, high_hz = band_limits(max(self.low_hz, lowest), min(self.high_hz, highest), frames.rate)
        weigh = partial(mel_weights, bands=self.bands, low_hz=low_hz, high_hz=high_hz)
        self._filterbank = Filterbank(frames, weigh, taper=self.taper, preemphasis=self.preemphasis)
        columns = [f"fbank{band}" for band in range(self.bands)]
        return frames.track(*columns, bands=columns)

    def process(self, frames: Array) -> Array:
        energies = self._filterbank(frames)
        return np.log(energies, out=energies)
