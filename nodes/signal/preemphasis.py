"""Pre-emphasis."""

import math

import numpy as np

from sonant.protocol import Array, AudioSpec, Hertz, Item, Node, node


@node("preemphasis")
class Preemphasis(Node):
    """Lift the spectrum by 6 dB an octave: `y[n] = x[n] - a x[n-1]`, with `a = exp(-2π from_hz / rate)`.

    The first sample is taken to follow itself. `mfcc`, `fbank` and `lpcc` pre-emphasise their own frames,
    so set their `preemphasis` to 0 after this node.
    """

    from_hz: Hertz = 77.6
    """Where the lift begins. The default gives the customary 0.97 at 16 kHz."""

    def configure(self, audio: AudioSpec) -> AudioSpec:
        self._share = np.float32(math.exp(-2 * math.pi * self.from_hz / audio.rate))
        return audio

    def start(self, item: Item) -> None:
        self._last: Array | None = None

    def process(self, audio: Array) -> Array:
        if not len(audio):
            return audio
        previous = np.concatenate([audio[:1] if self._last is None else self._last, audio[:-1]])
        self._last = audio[-1:].copy()
        return np.asarray(audio - self._share * previous)
