"""Where a graph's sound comes from."""

from sonant.protocol.messages import Array
from sonant.protocol.node import Node


class Source(Node):
    """The first node of a graph. It takes no input, and its `configure` returns an `AudioSpec`.

    Its sound is whatever the run listens to, resampled to that spec's rate.
    """

    channel = 0
    """The channel to listen to, counting from 1, or 0 for a mix of them all."""


class SoundSource(Source):
    """A source that makes its own sound, so that a run needs no microphone or file."""

    def sound(self) -> Array:
        """The whole signal, as float32 of shape (samples,), at the rate of the output's spec."""
        raise NotImplementedError
