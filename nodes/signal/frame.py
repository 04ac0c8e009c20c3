"""Framing."""

from sonant.nodes.signal.windows import Context
from sonant.protocol import Array, AudioSpec, FramesSpec, Item, Millis, Node, SonantError, node

MAX_OVERLAP = 200


@node("frame")
class Frame(Node):
    """Cut audio into overlapping, untapered windows. Frame `i` is centred on sample `i * hop`.

    Past the ends of a recording its first or last sample is held.
    """

    window_ms: Millis = 25
    """Length of a frame."""
    hop_ms: Millis = 10
    """Time from one frame to the next."""

    def configure(self, audio: AudioSpec) -> FramesSpec:
        self._audio = audio
        self._spec = FramesSpec(
            audio.rate, audio.samples(self.hop_ms), audio.samples(self.window_ms), audio.band
        )
        if self.window_ms < 2 or self.hop_ms < 0.5 or self.window_ms > MAX_OVERLAP * self.hop_ms:
            raise SonantError(
                f"window_ms must be from 2 ms to {MAX_OVERLAP} hops, and hop_ms at least 0.5. "
                "Both are in milliseconds."
            )
        self.lookahead_ms = self.window_ms / 2
        return self._spec

    def start(self, item: Item) -> None:
        before = self._spec.window // 2
        self._context = Context(before, self._spec.window - before - 1, self._spec.hop)

    def process(self, audio: Array) -> Array:
        return self._context.windows(self._context.push(audio))

    def finish(self) -> Array:
        return self._context.windows(self._context.drain(self._audio.empty()))
