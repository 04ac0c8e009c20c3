"""Aligns a run of words with a stretch of sound of any length, a piece at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from sonant.lab.align.anchors import CLASS_OF, find_anchors
from sonant.lab.align.boundaries import refine
from sonant.lab.align.hearing import FRAME_S, Heard
from sonant.lab.align.lexicon import Word
from sonant.lab.align.scoring import Scorer
from sonant.lab.align.search import FILLER, FIRST_PHONE, PAUSE, Path, best_path, count_states
from sonant.lab.align.units import STATES, likeness
from sonant.nodes.ml.vectors import sigmoid
from sonant.protocol import Array

DOUBTFUL = 0.5
"""A word with less confidence than this is listed for checking."""

_PIECE, _OVERLAP = 1000, 200
"""In frames: the least that a piece settles, and how much further it looks."""
_MOST_CELLS, _MOST_FRAMES = 60_000_000, 90_000
"""Of one search. It needs a byte for each state in each frame."""
_LEAST_UNTRANSCRIBED = 20


class Calibration(NamedTuple):
    """A word's log odds of being right are `slope * sqrt(phones) * (mean fit - even) + bias`."""

    slope: float
    even: float
    bias: float


CALIBRATIONS = {True: Calibration(0.78, -4.5, -1.7), False: Calibration(2.1, -1.0, 1.6)}
"""For English and for other languages. They are logistic regressions, on held-out training speakers and on
half of the VoxAngeles sample, with a fifth of the words swapped for others. The bias is 0.5 lower than was
fitted, since a missed error costs more than a needless check."""


class Phone(msgspec.Struct, frozen=True):
    start: float
    end: float
    label: str


class Placed(msgspec.Struct, frozen=True):
    """A word of the transcript, or with no label a stretch of speech that the transcript lacks."""

    start: float
    end: float
    label: str = ""
    phones: tuple[Phone, ...] = ()
    """None if the word was not heard. It then has no length."""
    confidence: float = 0.0
    speaker: str = ""
    fit: float = 0.0


class Piece(NamedTuple):
    """A settled stretch, with what adaptation needs of it."""

    placed: list[Placed]
    rows: Array
    columns: Array
    symbols: list[str]
    trusted: Array
    """Whether each frame is silence or part of a word that is not in doubt."""


def _waypoints(classes: Array, words: Sequence[Word], english: bool) -> Array:
    """(frame, words before it), from the start to the end, and near enough together for one search."""
    points = np.array([[0, 0], [len(classes), len(words)]])
    if len(classes) > 2 * _PIECE:
        spelt = [[phone for phone in (*word.pronunciations, ())[0] if phone] for word in words]
        class_of = {p: CLASS_OF[likeness(p, english)[1].argmax() // STATES] for p in set().union(*spelt)}
        anchors = find_anchors(classes, np.array([class_of[p] for phones in spelt for p in phones], np.int8))
        anchors[:, 1] = np.searchsorted(np.cumsum([len(phones) for phones in spelt]), anchors[:, 1], "right")
        points = np.vstack([points[0], anchors, points[1]])
    states = np.cumsum([0, *(count_states(word.pronunciations) for word in words)])
    gaps = np.diff(points[:, 0]), np.diff(states[points[:, 1]])
    parts = np.ceil(np.maximum(3 * np.sqrt(gaps[0] * gaps[1] / _MOST_CELLS), 3 * gaps[0] / _MOST_FRAMES))
    speech, filled = np.cumsum((classes > 0) + 0.1), [points[:1]]
    for (first, last), count in zip(
        np.stack([points[:-1], points[1:]], axis=1), parts.astype(int), strict=True
    ):
        if count > 1:
            # With nothing to go by, the words are taken to come at an even pace.
            shares, ends = np.arange(1, count) / count, speech[[first[0], last[0] - 1]]
            frames = np.searchsorted(speech, ends[0] + shares * (ends[1] - ends[0]))
            filled.append(np.column_stack([frames, first[1] + (shares * (last[1] - first[1])).astype(int)]))
        filled.append(last[None])
    return np.concatenate(filled)


def align_run(heard: Heard, first: int, stop: int, words: Sequence[Word], scorer: Scorer) -> Iterator[Piece]:
    """Every word comes out once, in order, placed within the frames from `first` up to `stop`."""
    points = _waypoints(heard.classes[first:stop], words, scorer.english)
    frames, frame, word, reached = first + points[:, 0], first, 0, -1
    while reached < len(points) - 1:
        settled = max(int(np.searchsorted(frames, frame + _PIECE)), reached)
        reached = int(np.searchsorted(frames, frames[min(settled, len(frames) - 1)] + _OVERLAP))
        reached = min(reached, len(points) - 1)
        last = reached == len(points) - 1
        some = words[word : max(word, points[reached, 1] + 1)]
        keep = None if last else frames[settled] - frame
        piece, count = _align_piece(heard, frame, frames[reached], some, scorer, keep)
        frame, word = frame + len(piece.rows), word + count
        yield piece


def _align_piece(
    heard: Heard, first: int, stop: int, words: Sequence[Word], scorer: Scorer, keep: int | None
) -> tuple[Piece, int]:
    """The piece, which is cut between words at about frame `keep`, and how many words it holds."""
    symbols = sorted({phone for word in words for each in word.pronunciations for phone in each} - {""})
    numbers = {symbol: number for number, symbol in enumerate(symbols)} | {"": PAUSE}
    spellings = [[[numbers[phone] for phone in each] for each in word.pronunciations] for word in words]
    rows = heard.rows(first, stop)
    scores, fits = scorer(rows, symbols)
    path, count = best_path(scores, spellings), len(words)
    edges = np.flatnonzero(np.diff(_segment_codes(path), prepend=-1, append=-1))
    times = heard.start + (first + refine(edges, path.column, scores, rows) - 0.5) * FRAME_S
    if keep is not None:
        count = int(path.word[keep])
        begun = (path.word[: keep + 1] == count) & (path.place[: keep + 1] >= 0)
        keep = int(begun.argmax()) if begun.any() else keep
    fit = fits[np.arange(len(rows)), path.column]
    by_word: list[list[int]] = [[] for _ in range(count)]
    unwritten = []
    times = np.round(times.clip(heard.start, heard.seconds), 4)
    for segment, (start, end) in enumerate(
        zip(edges, np.minimum(edges[1:], keep or len(rows)), strict=False)
    ):
        if path.place[start] >= 0 and path.word[start] < count:
            by_word[path.word[start]].append(segment)
        elif (
            path.column[start] == FILLER
            and np.count_nonzero(heard.classes[first + start : first + end]) >= _LEAST_UNTRANSCRIBED
        ):
            unwritten.append(
                Placed(
                    float(times[segment]),
                    float(min(times[segment + 1], heard.start + (first + end) * FRAME_S)),
                )
            )
    placed, trusted = [], path.column < FILLER
    for number, (word, segments) in enumerate(zip(words, by_word, strict=False)):
        if not segments:
            at = float(times[np.searchsorted(edges, np.searchsorted(path.word, number + 1))])
            placed.append(Placed(at, at, word.label))
            continue
        labels = (symbols[(path.column[edges[at]] - FIRST_PHONE) // STATES] for at in segments)
        phones = tuple(
            Phone(float(times[at]), float(times[at + 1]), label)
            for at, label in zip(segments, labels, strict=True)
        )
        mean = float(np.mean([fit[edges[at] : edges[at + 1]].mean() for at in segments]))
        slope, even, bias = CALIBRATIONS[scorer.english]
        confidence = float(sigmoid(slope * np.sqrt(len(phones)) * (mean - even) + bias))
        placed.append(
            Placed(phones[0].start, phones[-1].end, word.label, phones, round(confidence, 3), fit=mean)
        )
        trusted[edges[segments[0]] : edges[segments[-1] + 1]] = confidence >= DOUBTFUL
    placed = sorted(placed + unwritten, key=lambda each: (each.start, each.end))
    return Piece(placed, rows[:keep], path.column[:keep], symbols, trusted[:keep]), count


def _segment_codes(path: Path) -> Array:
    """A number for each frame that changes just where a phone, a pause or untranscribed sound begins."""
    return np.asarray(path.word * 2**20 + np.where(path.place < 0, path.column, FIRST_PHONE + path.place))
