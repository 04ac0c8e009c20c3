"""Gammatone cepstra."""

from sonant.nodes.cepstra.cochleagram import Cochleagram
from sonant.nodes.dsp.filterbank import cosine_basis, project
from sonant.protocol import Array, AudioSpec, Count, TrackSpec, node


@node("gfcc")
class Gfcc(Cochleagram):
    """Gammatone cepstra: the orthonormal DCT of `cochleagram`. It takes audio, not frames.

    The defaults give the 29 static values of Vimala and Radha (2014), and a `delta` node after it their 29
    dynamic ones. They name neither the number of channels nor the compression: here there are 32, and it
    is a log, so that only c0 depends on the level. Columns: `gfcc0` upwards, or from `gfcc1` without c0.
    """

    coefficients: Count = 29
    """Number of columns."""
    c0: bool = True
    """Whether they start at c0, the level, or at c1."""

    def configure(self, audio: AudioSpec) -> TrackSpec:
        channels = super().configure(audio)
        first = 0 if self.c0 else 1
        self._basis = cosine_basis(first + self.coefficients, self.channels)[first:]
        return channels.track(*(f"gfcc{first + n}" for n in range(self.coefficients)))

    def process(self, audio: Array) -> Array:
        return project(super().process(audio), self._basis)

    def finish(self) -> Array:
        return project(super().finish(), self._basis)
