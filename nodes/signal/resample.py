"""A lower or higher sample rate for one branch of a graph."""

from typing import Annotated

import msgspec

from sonant.nodes.dsp.resampling import ResampledStream, Resampler
from sonant.protocol import Array, AudioSpec, Item, Node, node


@node("resample")
class Resample(Node):
    """Convert audio to another rate, with the filter that `capture` uses.

    `sonant combine` puts one in front of each model that listens at a lower rate than the others.
    """

    rate: Annotated[int, msgspec.Meta(ge=4000, le=192_000)] = 16000
    """Samples a second."""

    def configure(self, audio: AudioSpec) -> AudioSpec:
        self._resampler = Resampler(audio.rate, self.rate)
        self.lookahead_ms = 1000 * self._resampler.reach / audio.rate
        return AudioSpec(self.rate, audio.band)

    def start(self, item: Item) -> None:
        self._stream = ResampledStream(self._resampler)

    def process(self, audio: Array) -> Array:
        return self._stream.push(audio)

    def finish(self) -> Array:
        return self._stream.drain()
