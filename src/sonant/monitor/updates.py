"""Watches a running graph's taps on a thread, and sums up each moment for a display."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import cast

import msgspec
import numpy as np

from sonant.graphs import Step
from sonant.monitor.flow import Flow, FlowMeter
from sonant.monitor.level import Level, LevelMeter
from sonant.monitor.reader import Piece, Reader, Timeline
from sonant.monitor.roles import FORMANT_CONFIDENCES, FORMANTS, Roles, columns_of
from sonant.monitor.spectra import Columns, Harmonics, Spectra
from sonant.protocol import Array, Events
from sonant.runtime.taps import Taps

RELIABLE = 0.5
"""The least confidence in both F1 and F2 at which a frame is shown as a vowel."""

_RECENT_DECISIONS = 12
_FLOW_EVERY_S = 1.0
_GUESS_LASTS_S = 0.4
_LAST_PACKETS_S = 1.0


class Decision(msgspec.Struct):
    number: int
    """Counts final decisions from one. A running guess has that of the decision to come."""
    time: float
    """Its middle, on the run's timeline."""
    file: str
    start: float
    """In seconds of that file, as the log has it."""
    end: float
    label: str
    best: str
    confidence: float | None
    note: str


class Update(msgspec.Struct):
    """One moment of a run. A display that misses some loses only a stretch of its tracks."""

    time: float
    level: Level
    pitch: list[list[float]]
    """New rows of time and F0. A missing value is NaN."""
    formants: list[list[float]]
    """New rows of time, 1 if the row is reliable or else 0, and F1 to F4."""
    guess: Decision | None
    decisions: list[Decision]
    """All the new ones, after a few that have been given before."""
    values: list[float]
    """The log's latest row, in the columns of `Roles.values`."""
    flows: dict[str, Flow] | None = None
    spectrogram: Columns | None = None
    harmonics: Harmonics | None = None


class Monitor:
    """With `spectra` it watches every node, for the page. Without, only those that have a role."""

    def __init__(self, taps: Taps, *, microphone: bool, spectra: Spectra | None = None) -> None:
        self._taps, self._plan, self._spectra = taps, taps.plan, spectra
        self._roles = Roles.of(taps.plan)
        self._timeline = Timeline()
        self._level = LevelMeter(taps.plan.source.spec.rate, microphone=microphone)
        self._readers: list[Reader] = []
        self._meters: dict[str, FlowMeter] = {}
        self._flows_due = time.monotonic() + _FLOW_EVERY_S
        self._recent: deque[Decision] = deque(maxlen=_RECENT_DECISIONS)
        self._decided = 0
        self._guess: Decision | None = None
        self._guessed_at = 0.0
        self._values: list[float] = []
        self._harmonics: Harmonics | None = None

    @property
    def may_have_missed_decisions(self) -> bool:
        return any(reader.missed for reader in self._readers if reader.step is self._roles.decisions)

    @contextmanager
    def showing(self, show: Callable[[Update], None], *, every_s: float) -> Iterator[None]:
        """Call `show` on a thread of its own whenever there is news, at most once in `every_s`."""
        roles, plan, stop = self._roles, self._plan, threading.Event()
        needed = [plan.source, plan.log, roles.pitch, roles.formants, roles.decisions]
        with ExitStack() as stack:
            for step in plan.steps.values():
                if self._spectra or any(step is each for each in needed):
                    reader = stack.enter_context(closing(Reader(self._taps, step, self._timeline)))
                    self._readers.append(reader)
                    self._meters[step.name] = FlowMeter(reader, self._timeline)
            thread = threading.Thread(target=self._watch, args=(show, every_s, stop), daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(stop.set)
            yield

    def _watch(self, show: Callable[[Update], None], every_s: float, stop: threading.Event) -> None:
        log = next(reader for reader in self._readers if reader.step is self._plan.log)
        give_up = math.inf
        # The last decision may still be on its way when the run ends.
        while time.monotonic() < give_up and not all(reader.ended for reader in self._readers):
            time.sleep(every_s)
            # Keeping step with the log shows a guess as soon as it is made.
            log.wait(every_s)
            if stop.is_set():
                give_up = min(give_up, time.monotonic() + _LAST_PACKETS_S)
            if update := self._read():
                show(update)

    def _read(self) -> Update | None:
        # The source is emptied last and decoded first, so that a row seldom precedes its sound.
        waiting = [(reader, reader.receive()) for reader in reversed(self._readers)]
        given: dict[str, list[Piece]] = {}
        for reader, packets in reversed(waiting):
            pieces = (piece for piece in reader.pieces(packets) if len(piece.block))
            name = reader.step.name
            given[name] = list(self._heard(pieces) if name == self._plan.source.name else pieces)
            self._meters[name].add(given[name])
        return self._sum_up(given) if any(given.values()) else None

    def _heard(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        for piece in pieces:
            self._timeline.reach(piece.origin + len(piece.block) / self._plan.source.spec.rate, piece.clock)
            yield piece

    def _sum_up(self, given: dict[str, list[Piece]]) -> Update:
        roles, now = self._roles, self._timeline.now
        if heard := [cast(Array, piece.block) for piece in given[self._plan.source.name]]:
            clipped = sum(piece.clipped for piece in given[self._plan.source.name])
            self._level.add(sound := np.concatenate(heard), clipped)
            if self._spectra:
                self._spectra.add(sound, now)
        if roles.values and given[self._plan.log.name]:
            self._values = _table(self._plan.log, given, roles.values)[-1, 1:].tolist()
        pitch = _table(roles.pitch, given, ["f0"]).round(3).tolist() if roles.pitch else []
        formants = _formant_rows(roles.formants, given).round(3).tolist() if roles.formants else []
        decisions = self._decide(roles.decisions, given) if roles.decisions else []
        update = Update(now, self._level.read(), pitch, formants, self._guess, decisions, self._values)
        if self._spectra:
            if pitch:
                self._harmonics = self._spectra.harmonics(*pitch[-1])
            update.spectrogram, update.harmonics = self._spectra.columns(), self._harmonics
        if time.monotonic() >= self._flows_due:
            self._flows_due = time.monotonic() + _FLOW_EVERY_S
            update.flows = {name: meter.read() for name, meter in self._meters.items()}
        return update

    def _decide(self, step: Step, given: dict[str, list[Piece]]) -> list[Decision]:
        decisions, now = list(self._recent), self._timeline.now
        for block, origin, _, file, offset, _ in given[step.name]:
            for event in cast(Events, block).events:
                start, end = event.start / step.spec.rate, event.end / step.spec.rate
                when = (origin + (start + end) / 2, file, offset + start, offset + end)
                said = (event.label, event.best, event.confidence, event.note)
                decision = Decision(self._decided + 1, *when, *said)
                self._guess, self._guessed_at = None if event.final else decision, now
                if event.final:
                    self._decided += 1
                    decisions.append(decision)
                    self._recent.append(decision)
        # A sound may turn out too slight to get a final decision.
        if now - self._guessed_at > _GUESS_LASTS_S:
            self._guess = None
        return decisions


def _table(step: Step, given: dict[str, list[Piece]], names: Iterable[str]) -> Array:
    """A track's new rows: the time and then the named columns, which are NaN if it has no such column."""
    columns, pieces = columns_of(step), given[step.name]
    rows = np.concatenate([np.empty((0, len(columns))), *(cast(Array, piece.block) for piece in pieces)])
    hop_s = getattr(step.spec, "hop", 0) / step.spec.rate
    times = [piece.origin + row * hop_s for piece in pieces for row in range(len(piece.block))]
    missing = np.full(len(rows), np.nan)
    return np.column_stack([times, *(rows[:, columns.index(n)] if n in columns else missing for n in names)])


def _formant_rows(step: Step, given: dict[str, list[Piece]]) -> Array:
    table = _table(step, given, [*FORMANTS, "f0", *FORMANT_CONFIDENCES])
    times, formants, f0, confidences = table[:, 0], table[:, 1:5], table[:, 5], table[:, 6:]
    reliable = formants[:, 0] < formants[:, 1]
    if "f0" in columns_of(step):
        reliable &= f0 > 0
    if set(FORMANT_CONFIDENCES) <= set(columns_of(step)):
        reliable &= (confidences >= RELIABLE).all(axis=1)
    return np.column_stack([times, reliable, formants])
