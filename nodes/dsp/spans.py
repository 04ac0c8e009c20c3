"""The stretches of an item that are each owed one decision."""

import math
from collections import deque

from sonant.protocol import Item, Span


class SpanQueue:
    """An item's given spans, in order, timed in samples at `rate`. It is false once all are taken."""

    def __init__(self, item: Item, rate: int) -> None:
        self.given = item.spans is not None
        """Whether the item has spans at all. If not, the node finds its own segments."""
        self._waiting, self._rate = deque(item.spans or ()), rate

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def due(self, heard: float = math.inf) -> list[Span]:
        """Take the spans that have ended within so many samples, or by default all that are left."""
        spans = []
        while self._waiting and self._waiting[0].end * self._rate <= heard:
            spans.append(self._waiting.popleft())
        return spans

    def take(self) -> Span:
        return self._waiting.popleft()

    def horizon(self, heard: int) -> int:
        """The sample before which nothing is needed any more, once so many have been heard."""
        return min(heard, round(self._waiting[0].start * self._rate)) if self._waiting else heard

    def samples(self, span: Span, heard: int) -> tuple[int, int]:
        """A span's start and end, kept within what has been heard."""
        start, end = (round(min(max(0, seconds) * self._rate, heard)) for seconds in (span.start, span.end))
        return start, end
