"""The cepstra of Slaney's Auditory Toolbox."""

import numpy as np

from sonant.nodes.dsp.filterbank import ENERGY_FLOOR, FULL_SCALE, batches, condition, cosine_basis, project
from sonant.protocol import Array, Count, FramesSpec, Node, TrackSpec, node

_LINEAR_BANDS, _LOG_BANDS = 13, 27
_LOWEST_HZ, _LINEAR_STEP_HZ, _LOG_STEP = 400 / 3, 200 / 3, 1.0711703
_PREEMPHASIS = 0.97


def slaney_weights(hz: Array) -> Array:
    """Those of the 40 triangles, each of unit area, that lie under the highest of these frequencies.

    The result is (bands, frequencies).
    """
    linear = _LOWEST_HZ + _LINEAR_STEP_HZ * np.arange(_LINEAR_BANDS)
    edges = np.concatenate([linear, linear[-1] * _LOG_STEP ** np.arange(1, _LOG_BANDS + 3)])
    edges = edges[edges <= hz[-1], None]
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    shape = np.minimum((hz - low) / (centre - low), (high - hz) / (high - centre)).clip(0)
    return np.asarray(shape * 2 / (high - low), np.float32)


@node("slaney-mfcc")
class SlaneyMfcc(Node):
    """Mel-frequency cepstra as in Slaney's Auditory Toolbox (1998), the baseline of the PSC paper.

    They differ from `mfcc` in summing magnitudes, not powers, in 13 linear and 27 logarithmic bands from 133
    to 6855 Hz, and in taking logarithms to base 10 with no lifter. A frame loses its mean, is pre-emphasised
    and takes a Hamming window. Bands past half the sample rate are left out.

    Columns: `mfcc0` upwards, or from `mfcc1` without c0.
    """

    coefficients: Count = 13
    """Number of columns."""
    c0: bool = True
    """Whether they start at c0, the level, or at c1."""

    def configure(self, frames: FramesSpec) -> TrackSpec:
        self._size = 1 << (max(frames.window, frames.rate // 40) - 1).bit_length()
        self._weights = slaney_weights(np.fft.rfftfreq(self._size, 1 / frames.rate))
        self._taper = (np.hamming(frames.window) * FULL_SCALE * self._size).astype(np.float32)
        first = 0 if self.c0 else 1
        self._basis = cosine_basis(first + self.coefficients, len(self._weights))[first:]
        return frames.track(*(f"mfcc{n}" for n in range(first, first + self.coefficients)))

    def process(self, frames: Array) -> Array:
        bands = np.empty((len(frames), len(self._weights)), np.float32)
        for rows, batch in batches(frames, self._size):
            condition(batch, self._taper, _PREEMPHASIS)
            spectra = np.fft.rfft(batch, norm="forward")
            bands[rows] = project(np.sqrt(spectra.real**2 + spectra.imag**2), self._weights)
        return project(np.log10(np.maximum(bands, np.float32(ENERGY_FLOOR))), self._basis)
