"""Sliding windows over a stream that arrives in blocks."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from sonant.protocol import Array


class Context:
    """Hands a stream back in pieces that hold whole windows, each `before + 1 + after` long, `hop` apart.

    Window `i` is centred on element `i * hop`. Past either end the first or last element is held, so a
    DC offset makes no step. It works on samples and on rows alike.
    """

    def __init__(self, before: int, after: int, hop: int = 1) -> None:
        self.before, self.after, self.hop = before, after, hop
        self.width = before + 1 + after
        self._held: Array | None = None
        self._skip = 0
        self._seen = 0
        self._given = 0

    def push(self, block: Array) -> Array:
        """The stretch that covers every newly complete window. Empty if there is none."""
        if not len(block):
            return block
        if self._held is None:
            self._held = np.repeat(block[:1], self.before, axis=0)
        self._seen += len(block)
        self._last = block[-1:].copy()
        return self._take(np.concatenate([self._held, block]))

    def drain(self, empty: Array) -> Array:
        """The stretch that covers the windows which reach past the end."""
        owed = -(-self._seen // self.hop) - self._given
        if self._held is None or owed <= 0:
            return empty
        missing = self._skip + (owed - 1) * self.hop + self.width - len(self._held)
        return self._take(np.concatenate([self._held, np.repeat(self._last, missing, axis=0)]))

    def windows(self, stretch: Array) -> Array:
        """A read-only view of a stretch, shaped (windows, width, …)."""
        shape = (self._count(len(stretch)), self.width, *stretch.shape[1:])
        return as_strided(stretch, shape, (self.hop * stretch.strides[0], *stretch.strides), writeable=False)

    def _count(self, length: int) -> int:
        return max(0, (length - self.width) // self.hop + 1)

    def _take(self, stream: Array) -> Array:
        # A hop longer than the window leaves elements that belong to no window.
        skipped = min(self._skip, len(stream))
        stream = stream[skipped:]
        count = self._count(len(stream))
        self._skip += max(0, count * self.hop - len(stream)) - skipped
        self._held = stream[count * self.hop :].copy()
        self._given += count
        return stream[: (count - 1) * self.hop + self.width if count else 0]
