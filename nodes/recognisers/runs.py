"""Segments for a recogniser that has no endpointer."""

from collections import deque

import numpy as np

from sonant.protocol import Array, Event, Events, Item, Span, TrackSpec

BRIDGE_MS = 100
SHORTEST_MS = 50


class RunFinder:
    """Finds runs of rows that have all their values, or passes on the spans that the item gives."""

    def __init__(self, track: TrackSpec, item: Item, longest_s: float) -> None:
        self._track = track
        self._given = None if item.spans is None else deque(item.spans)
        self._bridge = max(1, track.rows(BRIDGE_MS))
        self._longest = track.rows(1000 * longest_s)
        self._seen = 0
        self._run: tuple[int, int] | None = None

    def push(self, rows: Array) -> Events:
        first, self._seen = self._seen, self._seen + len(rows)
        if self._given is not None:
            return self._pass_given(self._given, ended=False)
        found = []
        for row in (first + np.flatnonzero(~np.isnan(rows).any(axis=1))).tolist():
            if self._run and (row - self._run[1] >= self._bridge or row - self._run[0] >= self._longest):
                found += self._close()
            self._run = (self._run[0] if self._run else row, row + 1)
        if self._run and self._seen - self._run[1] >= self._bridge:
            found += self._close()
        return Events(tuple(found), (self._run[0] if self._run else self._seen) * self._track.hop)

    def drain(self) -> Events:
        if self._given is not None:
            return self._pass_given(self._given, ended=True)
        return Events(tuple(self._close()))

    def _close(self) -> list[Event]:
        run, self._run = self._run, None
        if not run or run[1] - run[0] < self._track.rows(SHORTEST_MS):
            return []
        return [Event(run[0] * self._track.hop, run[1] * self._track.hop)]

    def _pass_given(self, given: deque[Span], *, ended: bool) -> Events:
        rate, heard = self._track.rate, self._seen * self._track.hop
        found = []
        while given and (ended or given[0].end * rate <= heard):
            span = given.popleft()
            found.append(Event(round(min(span.start * rate, heard)), round(min(span.end * rate, heard))))
        return Events(tuple(found), min(heard, round(given[0].start * rate)) if given else heard)
