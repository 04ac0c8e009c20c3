"""The streaming half of every recogniser that decides on one finished segment at a time."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sonant.nodes.dsp.spans import SpanQueue
from sonant.nodes.recognisers.runs import BRIDGE_MS, RunFinder
from sonant.protocol import (
    Array,
    Event,
    Events,
    EventsSpec,
    Item,
    Needs,
    Parameters,
    Recogniser,
    SonantError,
    Take,
    TrackSpec,
)

MAX_SEGMENT_S = 60.0
REFUSED = ""
"""The label of a take that teaches what to reject. No corpus gives it: only the bundled models' script."""


@dataclass(frozen=True)
class Example:
    """A labelled segment to learn from."""

    rows: Array
    label: str
    speaker: str = ""
    origin: int = 0
    copy: int = 0


class Guess(NamedTuple):
    """What a recogniser makes of a segment."""

    best: str = ""
    confidence: float = 0.0
    accepted: bool = True
    note: str = ""


class SegmentRecogniser(Recogniser):
    """Takes a track and, optionally, an endpointer's segments. Subclasses write `learn`, `adopt` and `guess`.

    With no endpointer, a segment is a run of rows that have all their values.
    """

    def prepare(self, track: TrackSpec) -> None:
        """Check the track's columns, before any data."""

    def learn(self, examples: Sequence[Example]) -> Parameters:
        """Learn from segments of one row or more. `labels` is already set, in sorted order."""
        raise NotImplementedError

    def adopt(self, parameters: Parameters) -> None:
        """Take up what `learn` returned. `labels` is already set."""
        raise NotImplementedError

    def guess(self, rows: Array) -> Guess:
        """Name a segment of one row or more. Rows may hold NaN; return `Guess()` if none is usable."""
        raise NotImplementedError

    def running_guess(self, rows: Array) -> Guess | None:
        """Name a sound that has not ended yet, for a live display. None, the default, shows nothing."""
        return None

    def configure(self, track: TrackSpec, segments: EventsSpec | None = None) -> EventsSpec:
        if segments and segments.rate != track.rate:
            raise SonantError(f"its track is at {track.rate} Hz but its segments at {segments.rate} Hz.")
        self.track = track
        self._endpointed = segments is not None
        self.lookahead_ms = 0 if self._endpointed else BRIDGE_MS
        self.needs = Needs(span_s=MAX_SEGMENT_S)
        self.prepare(track)
        return EventsSpec(track.rate)

    def fit(self, takes: Sequence[Take]) -> Parameters:
        examples = [example for take in takes for example in self.examples(take)]
        self.labels = tuple(sorted({label for take in takes for label in take.labels} - {REFUSED}))
        if unheard := set(self.labels) - {example.label for example in examples}:
            raise SonantError(f"no speech was found in any take of '{min(unheard)}'.")
        return {**self.learn(examples), "labels": list(self.labels)}

    def load(self, parameters: Parameters) -> None:
        self.labels = tuple(str(label) for label in parameters["labels"])
        self.adopt(parameters)

    def examples(self, take: Take) -> list[Example]:
        """A take's segments, cut exactly as listening would cut them. Silent ones are left out."""
        self.start(take.item)
        cut = self._cut(*take.inputs) + self._cut_rest()  # type: ignore[arg-type]
        return [
            Example(rows, label, take.speaker, take.origin, take.copy)
            for (_, rows), label in zip(cut, take.labels, strict=True)
            if len(rows)
        ]

    def start(self, item: Item) -> None:
        self._spans = SpanQueue(item, self.track.rate)
        self._finder = None if self._endpointed else RunFinder(self.track, item, MAX_SEGMENT_S)
        self._waiting: deque[Event] = deque()  # Segments whose last rows have not come yet.
        self._rows = self.track.empty()  # The rows that a segment may still need.
        self._first_row = 0  # The index of the first of them.
        self._horizon = 0  # No later segment starts before this sample.

    def process(self, track: Array, segments: Events | None = None) -> Events:
        return self._decide(self._cut(track, segments))

    def finish(self) -> Events:
        return self._decide(self._cut_rest())

    def _row_at(self, sample: int) -> int:
        return -(-sample // self.track.hop)

    def _cut(self, track: Array, segments: Events | None = None) -> list[tuple[Event, Array]]:
        if len(track):
            self._rows = np.concatenate([self._rows, track])
        found = self._finder.push(track) if self._finder else segments
        if found is not None:
            self._waiting.extend(found.events)
            self._horizon = max(self._horizon, found.horizon)
        cut = []
        while self._waiting and self._row_at(self._waiting[0].end) <= self._first_row + len(self._rows):
            cut.append(self._next_segment())
        needed = min([self._horizon, *(event.start for event in self._waiting)]) // self.track.hop
        spent = min(max(0, needed - self._first_row), len(self._rows))
        self._rows = self._rows[spent:]
        self._first_row += spent
        return cut

    def _cut_rest(self) -> list[tuple[Event, Array]]:
        if self._finder:
            self._waiting.extend(self._finder.drain().events)
        return [self._next_segment() for _ in range(len(self._waiting))]

    def _next_segment(self) -> tuple[Event, Array]:
        event = self._waiting.popleft()
        first, stop = (max(0, self._row_at(at) - self._first_row) for at in (event.start, event.end))
        return event, self._rows[first:stop]

    def _decide(self, cut: list[tuple[Event, Array]]) -> Events:
        decisions = []
        for event, rows in cut:
            if event.final:
                guess: Guess | None = self.guess(rows) if len(rows) else Guess()
            else:
                guess = self.running_guess(rows) if len(rows) else None
            if guess is not None:
                label = guess.best if guess.accepted else ""
                start, end = self._times(event)
                decisions.append(
                    Event(start, end, label, guess.best, float(guess.confidence), event.final, guess.note)
                )
        # A decision on a given span starts where the span does, which may be before its speech.
        return Events(tuple(decisions), self._spans.horizon(self._first_row * self.track.hop))

    def _times(self, event: Event) -> tuple[int, int]:
        """A span with an end of its own keeps its times. Otherwise they are those of the speech found."""
        if event.final and self._spans and np.isfinite((span := self._spans.take()).end):
            return round(span.start * self.track.rate), round(span.end * self.track.rate)
        return event.start, event.end
