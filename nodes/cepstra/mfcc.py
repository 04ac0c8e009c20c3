"""Mel-frequency cepstral coefficients."""

from typing import Annotated

import msgspec

from sonant.nodes.cepstra.fbank import Fbank
from sonant.nodes.dsp.filterbank import cosine_basis, project, sine_lifter
from sonant.protocol import Array, Count, FramesSpec, TrackSpec, node

Lifter = Annotated[float, msgspec.Meta(ge=0, le=1000)]


@node("mfcc")
class Mfcc(Fbank):
    """Mel-frequency cepstra (Davis and Mermelstein 1980): the liftered, orthonormal DCT of `fbank`.

    They are Kaldi's, with no dither and with c0 in place of its frame energy. Only c0 depends on the
    recording's level. Columns: `mfcc0` upwards, or from `mfcc1` without c0.
    """

    coefficients: Count = 13
    """Number of columns."""
    c0: bool = True
    """Whether they start at c0, the level, or at c1."""
    lifter: Lifter = 22
    """Length of the raised sine that evens out their sizes. 0 for none."""

    def configure(self, frames: FramesSpec) -> TrackSpec:
        super().configure(frames)
        first = 0 if self.c0 else 1
        stop = first + self.coefficients
        self._basis = (cosine_basis(stop, self.bands) * sine_lifter(stop, self.lifter)[:, None])[first:]
        return frames.track(*(f"mfcc{n}" for n in range(first, stop)))

    def process(self, frames: Array) -> Array:
        return project(super().process(frames), self._basis)
