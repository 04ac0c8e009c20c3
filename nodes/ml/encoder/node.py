"""The encoder as a front end."""

from typing import Annotated, ClassVar

import msgspec
import numpy as np

from sonant.nodes.ml.encoder.network import HOP, LAYERS, WIDTH, encode
from sonant.nodes.ml.encoder.stream import Window, WindowedStream
from sonant.protocol import Array, AudioSpec, Item, Node, TrackSpec, node

_Context = Annotated[float, msgspec.Meta(ge=0, le=10_000)]


class WindowedNode(Node):
    """Turns audio into a track with a network on the encoder. Its columns are named after its type."""

    network_hop: ClassVar[int]
    width: ClassVar[int]

    def window(self) -> Window:
        raise NotImplementedError

    def rows(self, samples: Array) -> Array:
        """A row of `width` values for every `network_hop` samples of a window at 16 kHz."""
        raise NotImplementedError

    def configure(self, audio: AudioSpec) -> TrackSpec:
        self._audio = audio
        self.start(Item())
        self.lookahead_ms = self._stream.lookahead_ms
        columns = tuple(f"{self.type_name}{number}" for number in range(self.width))
        self._spec = TrackSpec(audio.rate, self._stream.hop, columns)
        return self._spec

    def start(self, item: Item) -> None:
        self._stream = WindowedStream(self.rows, self.network_hop, self._audio, self.window())

    def process(self, audio: Array) -> Array:
        return np.concatenate([self._spec.empty(), *self._stream.push(audio)])

    def finish(self) -> Array:
        return np.concatenate([self._spec.empty(), *self._stream.drain()])


@node("encoder")
class Encoder(WindowedNode):
    """A layer of Whisper's pretrained, multilingual base encoder (Radford et al. 2023), every 20 ms.

    It is downloaded on first use. It hears the stream in overlapping windows, each at a standard level.
    Columns: `encoder0` to `encoder511`, which have zero mean and unit variance within a row.
    """

    network_hop, width = HOP, WIDTH

    layer: Annotated[int, msgspec.Meta(ge=1, le=LAYERS)] = 4
    """From 1, which is near to the spectrum, to 6, which is near to the words."""
    step_ms: Annotated[float, msgspec.Meta(ge=100, le=9000)] = 1000
    """The stretch whose rows come from one window. A shorter one gives them sooner, for more work."""
    before_ms: _Context = 1000
    """Sound that a window hears before that stretch."""
    after_ms: _Context = 500
    """Sound that it hears after it. It adds to the delay."""

    def window(self) -> Window:
        return Window(self.before_ms, self.step_ms, self.after_ms)

    def rows(self, samples: Array) -> Array:
        return encode(samples, [self.layer])
