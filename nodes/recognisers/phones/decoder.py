"""Decoding a stream of state scores over a loop of phone models."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sonant.nodes.dsp.kernel import kernel
from sonant.nodes.ml.hmm import Hmms
from sonant.protocol import Array

# Shares are summed as whole numbers, so that the order of the sums cannot change a bit.
_WHOLE = 2**20


def bigram(pairs: Iterable[tuple[int, int]], phones: int) -> Array:
    """P(phone | the one before), with Witten-Bell smoothing, shaped (phones + 1, phones).

    A phone with nothing known before it follows the number `phones`. That last row is the unigram.
    """
    counts = np.zeros((phones + 1, phones))
    for pair in pairs:
        counts[pair] += 1
    unigram = (counts.sum(axis=0) + 1) / (counts.sum() + phones)
    counts[phones] = 0
    novelty = np.maximum((counts > 0).sum(axis=1, keepdims=True), 1)
    return np.asarray((counts + novelty * unigram) / (counts.sum(axis=1, keepdims=True) + novelty))


class Run(NamedTuple):
    """A decided phone, from row `start` up to `stop`."""

    phone: int
    start: int
    stop: int
    confidence: float


@dataclass(frozen=True)
class Loop:
    """Phone models, any of which may follow another."""

    hmms: Hmms
    entry: Array
    """The log score for entering a phone, laid out as a `bigram`."""


class Decoder:
    """Viterbi decoding that settles each row once `lag` more have come.

    The row takes its phone from the best path at that moment, and paths that disagree are dropped. So what is
    settled always belongs to one legal path, and only `lag` rows are ever remembered.
    """

    def __init__(self, loop: Loop, lag: int) -> None:
        self._loop, self._lag = loop, lag
        phones, self._states = loop.hmms.stay.shape
        self._paths = np.full(phones * self._states, -np.inf)
        self._paths[:: self._states] = loop.entry[phones]
        self._back = np.zeros((lag + 1, len(self._paths)), np.int64)
        self._shares = np.empty((0, phones), np.int64)
        self._seen = self._settled = 0
        self._phone = self._total = 0
        self.open_row = 0
        """Where the phone that has not ended yet starts."""

    def push(self, scores: Array, shares: Array) -> list[Run]:
        """Take each row's state scores and phone probabilities. Returns the phones known to have ended."""
        if scores.shape[1:] != self._paths.shape:
            raise ValueError(f"expected rows of {len(self._paths)} scores, not {scores.shape}")
        self._shares = np.concatenate([self._shares, np.rint(shares * _WHOLE).astype(np.int64)])
        scores = np.require(scores, np.float32, ["C", "W"])
        stay, move = self._loop.hmms.log_odds
        marks = _advance(scores, stay, move, self._loop.entry, self._paths, self._back, self._seen)
        unripe = max(0, self._lag - self._seen)
        self._seen += len(scores)
        return self._settle(marks[unripe:])

    def drain(self) -> list[Run]:
        """The rest of the best path that ends as a phone does. Too few rows for one phone give none."""
        endings = self._paths[self._states - 1 :: self._states] + self._loop.hmms.log_odds[1][:, -1]
        if self._seen < self._states:
            return []
        whole = np.isfinite(endings).any()
        state = (int(endings.argmax()) + 1) * self._states - 1 if whole else int(self._paths.argmax())
        marks = []
        for row in reversed(range(self._settled, self._seen)):
            came, entered = divmod(int(self._back[row % len(self._back), state]), 2)
            marks.append(2 * (state // self._states) + entered)
            state = came
        return [*self._settle(np.array(marks[::-1], np.int64)), self._close()]

    def _settle(self, marks: Array) -> list[Run]:
        runs = []
        shares = self._shares[np.arange(len(marks)), marks // 2]
        for mark, share in zip(marks.tolist(), shares.tolist(), strict=True):
            if mark % 2 and self._settled:
                runs.append(self._close())
            self._phone = mark // 2
            self._total += share
            self._settled += 1
        self._shares = self._shares[len(marks) :]
        return runs

    def _close(self) -> Run:
        start, total = self.open_row, self._total
        self.open_row, self._total = self._settled, 0
        return Run(self._phone, start, self._settled, total / _WHOLE / (self._settled - start))


@kernel
def _advance(
    scores: Array, stay: Array, move: Array, entry: Array, paths: Array, back: Array, seen: int
) -> Array:
    """For each new row, the mark of the row that it settles: twice the phone, plus one if the phone starts.

    `back` is a ring of rows that holds twice the state before, plus one where a phone starts.
    """
    phones, states = stay.shape
    ring = len(back)
    marks = np.zeros(len(scores), np.int64)
    leaving = np.empty(phones)
    ancestors = np.empty(len(paths), np.int64)
    for row in range(len(scores)):
        now = seen + row
        came = back[now % ring]
        for phone in range(phones):
            leaving[phone] = paths[(phone + 1) * states - 1] + move[phone, states - 1]
        for phone in range(phones if now else 0):
            first = phone * states
            for state in range(states - 1, 0, -1):
                stayed = paths[first + state] + stay[phone, state]
                moved = paths[first + state - 1] + move[phone, state - 1]
                paths[first + state] = max(stayed, moved)
                came[first + state] = 2 * (first + state - (1 if moved > stayed else 0))
            total, source = paths[first] + stay[phone, 0], 2 * first
            for before in range(phones):
                if leaving[before] + entry[before, phone] > total:
                    total, source = leaving[before] + entry[before, phone], 2 * (before + 1) * states - 1
            paths[first], came[first] = total, source

        best = 0
        for state in range(len(paths)):
            paths[state] += scores[row, state]
            ancestors[state] = state
            if paths[state] > paths[best]:
                best = state
        if now < ring - 1:
            continue
        for past in range(now, now - ring + 1, -1):
            came = back[past % ring]
            for state in range(len(paths)):
                ancestors[state] = came[ancestors[state]] >> 1
        came, top = back[(now + 1) % ring], paths[best]
        marks[row] = 2 * (ancestors[best] // states) + (came[ancestors[best]] & 1)
        for state in range(len(paths)):
            mark = 2 * (ancestors[state] // states) + (came[ancestors[state]] & 1)
            paths[state] = paths[state] - top if mark == marks[row] else -np.inf
    return marks
