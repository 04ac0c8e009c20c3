"""Perceptual linear prediction."""

from functools import partial

import numpy as np

from sonant.nodes.cepstra.lpcc import all_pole_cepstra
from sonant.nodes.cepstra.mfcc import Lifter
from sonant.nodes.dsp.filterbank import Filterbank, band_limits, project, sine_lifter
from sonant.protocol import Array, Count, FramesSpec, Hertz, Node, SonantError, TrackSpec, node


def bark(hz: Array | float) -> Array:
    return np.asarray(6 * np.arcsinh(np.asarray(hz) / 600))


def equal_loudness(hz: Array) -> Array:
    """The ear's sensitivity to power at about 40 dB, as Hermansky's equation 7 approximates it."""
    squared = (2 * np.pi * hz) ** 2
    return np.asarray((squared + 56.8e6) * squared**2 / ((squared + 6.3e6) ** 2 * (squared + 0.38e9)))


def critical_bands(hz: Array, *, centres: Array) -> Array:
    """Masking curves one Bark wide at the top, about `centres` in Bark, weighted for equal loudness."""
    above = bark(hz) - centres[:, None]
    curves = 10 ** np.minimum(0, np.minimum(above + 0.5, -2.5 * (above - 0.5)))
    curves[(above < -2.5) | (above > 1.3)] = 0
    return np.asarray(curves * equal_loudness(600 * np.sinh(centres / 6))[:, None])


def lag_basis(order: int, bands: int) -> Array:
    """Turns the inner bands of a spectrum into its autocorrelation. Each end copies its neighbour."""
    basis = np.cos(np.pi / (bands - 1) * np.outer(np.arange(order + 1), np.arange(bands))) / (bands - 1)
    basis[:, 1] += basis[:, 0] / 2
    basis[:, -2] += basis[:, -1] / 2
    return np.ascontiguousarray(basis[:, 1:-1], np.float32)


@node("plp")
class Plp(Node):
    """Perceptual linear prediction cepstra (Hermansky 1990).

    The power spectrum of each Hamming-windowed frame is summed in critical bands evenly spaced in Bark,
    weighted for equal loudness and compressed by a cube root. An all-pole model of the result gives the
    cepstra. Only c0 depends on the level. Columns: `plp0` upwards, or from `plp1` without c0.
    """

    coefficients: Count = 13
    """Number of columns."""
    c0: bool = True
    """Whether they start at c0, the log of the model's gain, or at c1."""
    order: Count = 12
    """Poles of the model."""
    bands: Count = 24
    """Number of critical bands, counting those at 0 Hz and `high_hz`, which copy their neighbours."""
    high_hz: Hertz = 8000
    """Centre of the highest band, or half the sample rate if that is lower."""
    lifter: Lifter = 22
    """Length of the raised sine that evens out their sizes. 0 for none."""

    def configure(self, frames: FramesSpec) -> TrackSpec:
        if self.bands < self.order + 2:
            raise SonantError(f"an order of {self.order} needs {self.order + 2} bands or more.")
        centres = np.linspace(0, bark(band_limits(0, self.high_hz, frames.rate)[1]), self.bands)
        self._filterbank = Filterbank(frames, partial(critical_bands, centres=centres[1:-1]))
        self._basis = lag_basis(self.order, self.bands)
        self._first = 0 if self.c0 else 1
        self._gains = sine_lifter(self._first + self.coefficients, self.lifter)
        return frames.track(*(f"plp{n}" for n in range(self._first, len(self._gains))))

    def process(self, frames: Array) -> Array:
        loudness = np.exp(np.log(self._filterbank(frames)) / 3)  # Several times faster than np.cbrt.
        cepstra = all_pole_cepstra(project(loudness, self._basis), len(self._gains))
        return np.asarray(cepstra[:, self._first :] * self._gains[self._first :])
