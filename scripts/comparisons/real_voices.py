"""Measures of the trackers on field tapes, young children, singers and the clinic. None has measured
formants.
"""

import csv
import functools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scripts import CORPORA
from scripts.comparisons.trackers import Tracker
from scripts.training.babble import RATE
from scripts.training.recordings import load
from sonant.corpus import read_corpus
from sonant.protocol import Array

POSSIBLE = {
    "i": ((0, 620), (1550, np.inf)),
    "e": ((0, 800), (1400, np.inf)),
    "a": ((450, 1400), (800, 2300)),
    "o": ((0, 800), (0, 1750)),
    "u": ((0, 620), (0, 1900)),
}
"""F1 and F2 in Hz, generous enough for any adult."""
SHORTEST_S = 0.05


class Middles(NamedTuple):
    """The vowels of one recording."""

    path: Path
    speaker: str
    times: Array
    labels: list[str]


@functools.cache
def field_vowels() -> list[Middles]:
    """Each i, e, a, o and u of 50 ms or more in `languages`. The speaker is the language."""
    found = []
    for each in read_corpus(CORPORA / "languages", tier="phones"):
        spans = zip(each.clip.spans or (), each.labels, strict=True)
        kept = [
            (span, label)
            for span, label in spans
            if label in POSSIBLE and span.end - span.start >= SHORTEST_S
        ]
        if kept:
            times = np.array([(span.start + span.end) / 2 for span, _ in kept])
            found.append(Middles(Path(each.clip.path), each.speaker, times, [label for _, label in kept]))
    return found


def guided_design(language: str) -> bool:
    """Errors on every other language were studied during the design. The rest were only scored."""
    return sorted({each.speaker for each in field_vowels()}).index(language) % 2 == 0


def possible(formants: Array, labels: list[str]) -> Array:
    """Whether F1, and whether F2, is there and is possible for its vowel. Shaped (vowels, 2)."""
    ranges = np.array([POSSIBLE[label] for label in labels])
    return np.asarray((formants[:, :2] > ranges[..., 0]) & (formants[:, :2] < ranges[..., 1]))


def child_vowels(speechocean: Path) -> Iterator[Middles]:
    """The well-pronounced vowels of children aged 6 to 8, whose times are model-labelled."""
    rows = defaultdict(list)
    with (CORPORA / "learners/train-child-vowels.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            rows[row["speaker"], row["utterance"]].append(row)
    for (speaker, name), own in rows.items():
        times = np.array([(float(row["start"]) + float(row["end"])) / 2 for row in own])
        yield Middles(
            speechocean / f"WAVE/SPEAKER{speaker}/{name}.WAV", speaker, times, [row["label"] for row in own]
        )


def nearer_another_vowel(formants: Array, labels: Array) -> Array:
    """For one child's tokens of the vowels that have four: whether each is missing, or nearer another's
    median.
    """
    points = np.log(formants[:, :2]) * (1, 1.5)
    vowels = [vowel for vowel in set(labels) if np.sum(labels == vowel) >= 4]
    wrong = []
    for place in np.flatnonzero(np.isin(labels, vowels)):
        others = np.isfinite(points).all(axis=1) & (np.arange(len(labels)) != place)
        groups = {vowel: points[others & (labels == vowel)] for vowel in vowels}
        distances = {
            v: np.linalg.norm(np.median(g, axis=0) - points[place]) for v, g in groups.items() if len(g)
        }
        wrong.append(
            np.isnan(points[place]).any() or min(distances, key=distances.__getitem__) != labels[place]
        )
    return np.array(wrong, bool)


def children_wrong(tracker: Tracker, vowels: list[Middles]) -> dict[str, Array]:
    found, labels = defaultdict(list), defaultdict(list)
    for each in vowels:
        found[each.speaker].append(tracker(load(each.path), each.times))
        labels[each.speaker] += each.labels
    return {
        child: nearer_another_vowel(np.concatenate(found[child]), np.array(labels[child])) for child in found
    }


def r_middles() -> Iterator[Middles]:
    """TIMIT's r and r-coloured vowels of 50 ms or more."""
    for each in read_corpus(CORPORA / "timit-sample"):
        spans = zip(each.clip.spans or (), each.labels, strict=True)
        kept = [
            span
            for span, label in spans
            if label in ("r", "er", "axr") and span.end - span.start >= SHORTEST_S
        ]
        if kept:
            times = np.array([(span.start + span.end) / 2 for span in kept])
            yield Middles(Path(each.clip.path), each.speaker, times, ["r"] * len(kept))


def songs_wrong(tracker: Tracker) -> dict[Path, Array]:
    """For each clip, the frames with wrong voicing or with F0 off by over 20%."""
    wrong = {}
    for path in sorted((CORPORA / "songs").rglob("*.f0ref")):
        truth = np.loadtxt(path)
        found = tracker(load(path.with_suffix(".flac")), 0.02 * np.arange(1, len(truth) + 1))
        wrong[path] = np.abs(np.nan_to_num(found) - truth) > 0.2 * truth
    return wrong


def clinic_wrong(tracker: Tracker) -> dict[Path, Array]:
    """For each held vowel, less its ends, the frames that are unvoiced or over 0.4 octave from its median."""
    wrong = {}
    for path in sorted((CORPORA / "voiced").glob("*.flac")):
        found = tracker(sound := load(path), np.arange(0.1, len(sound) / RATE - 0.1, 0.01))
        median = np.nanmedian(found) if np.isfinite(found).any() else np.nan
        wrong[path] = ~(np.abs(np.log2(found / median)) <= 0.4)
    return wrong
