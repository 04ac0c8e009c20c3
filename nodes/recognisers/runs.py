"""Segments for a recogniser that has no endpointer."""

import numpy as np

from sonant.nodes.dsp.spans import SpanQueue
from sonant.protocol import Array, Event, Events, Item, Span, TrackSpec

BRIDGE_MS = 100
"""A shorter lapse, such as a stop's closure or a tracker's slip, does not end a run."""
SHORTEST_MS = 50
"""A shorter run is a click, not a speech sound."""


class RunFinder:
    """Finds runs of rows that have all their values, or passes on the spans that the item gives."""

    def __init__(self, track: TrackSpec, item: Item, longest_s: float) -> None:
        self._track = track
        self._spans = SpanQueue(item, track.rate)
        self._bridge = max(1, track.rows(BRIDGE_MS))
        self._longest = track.rows(1000 * longest_s)
        self._seen = 0
        self._run: tuple[int, int] | None = None

    def push(self, rows: Array) -> Events:
        first, self._seen = self._seen, self._seen + len(rows)
        if self._spans.given:
            return self._as_events(self._spans.due(self._seen * self._track.hop))
        found = []
        for row in (first + np.flatnonzero(~np.isnan(rows).any(axis=1))).tolist():
            if self._run and (row - self._run[1] >= self._bridge or row - self._run[0] >= self._longest):
                found += self._close()
            self._run = (self._run[0] if self._run else row, row + 1)
        if self._run and self._seen - self._run[1] >= self._bridge:
            found += self._close()
        return Events(tuple(found), (self._run[0] if self._run else self._seen) * self._track.hop)

    def drain(self) -> Events:
        return self._as_events(self._spans.due()) if self._spans.given else Events(tuple(self._close()))

    def _close(self) -> list[Event]:
        run, self._run = self._run, None
        if not run or run[1] - run[0] < self._track.rows(SHORTEST_MS):
            return []
        return [Event(run[0] * self._track.hop, run[1] * self._track.hop)]

    def _as_events(self, spans: list[Span]) -> Events:
        heard = self._seen * self._track.hop
        return Events(
            tuple(Event(*self._spans.samples(span, heard)) for span in spans), self._spans.horizon(heard)
        )
