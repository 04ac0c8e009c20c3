"""Scores the `words` graph beside what people script today: librosa MFCCs and an hmmlearn model a word.

Usage: python -m scripts.comparisons.words [--no-baseline] [ten-takes] [fsdd] [gujarati] [few-takes]
[untaught]
"""

import functools
import logging
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from scripts import CORPORA

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import librosa
import numpy as np
import soundfile
import soxr
from hmmlearn.hmm import GaussianHMM
from scipy.signal import lfilter

import sonant
from sonant.corpus import Recording, read_corpus
from sonant.graphs import Graph
from sonant.lab.splits import split_corpus
from sonant.nodes.dsp.augmentation import add_noise
from sonant.protocol import Array

RATE = 16000
STATES = 8

Recordings = Sequence[Recording]
Results = Iterator[tuple[str, Sequence[float]]]
"""A row's name, and an outcome for each thing tried. A row may come more than once."""


@functools.cache
def sound_of(path: str) -> tuple[Array, int]:
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return soxr.resample(samples.mean(axis=1), rate, min(rate, RATE)), min(rate, RATE)


class Baseline:
    """13 MFCCs with first and second differences, and a left-to-right Gaussian HMM for each word."""

    def __init__(self, recordings: Recordings) -> None:
        by_word = defaultdict(list)
        for recording in recordings:
            by_word[recording.labels[0]].append(self.features(*sound_of(recording.clip.path)))
        self.models = {word: self.fit(takes) for word, takes in by_word.items()}

    @staticmethod
    def features(samples: Array, rate: int) -> Array:
        mfcc = librosa.feature.mfcc(
            y=samples, sr=rate, n_mfcc=13, n_mels=26, n_fft=rate // 40, hop_length=rate // 100
        )
        return np.vstack([mfcc, *(librosa.feature.delta(mfcc, order=n, mode="nearest") for n in (1, 2))]).T

    @staticmethod
    def fit(takes: list[Array]) -> GaussianHMM:
        model = GaussianHMM(STATES, "diag", n_iter=10, init_params="", params="mc")
        model.startprob_ = np.eye(STATES)[0]
        model.transmat_ = 0.8 * np.eye(STATES) + 0.2 * np.eye(STATES, k=1)
        model.transmat_[-1, -1] = 1
        parts = [
            np.vstack(part) for part in zip(*(np.array_split(take, STATES) for take in takes), strict=True)
        ]
        model.means_ = np.array([part.mean(axis=0) for part in parts])
        model.covars_ = np.array([part.var(axis=0) + 1e-3 for part in parts])
        return model.fit(np.vstack(takes), [len(take) for take in takes])

    def right(self, recordings: Recordings, snr_db: float | None = None) -> list[bool]:
        random, outcomes = np.random.default_rng(0), []
        for recording in recordings:
            samples, rate = sound_of(recording.clip.path)
            rows = self.features(
                samples if snr_db is None else add_noise(samples, rate, snr_db, random), rate
            )
            scores = {word: model.score(rows) for word, model in self.models.items()}
            outcomes.append(max(scores, key=scores.__getitem__) == recording.labels[0])
        return outcomes


def folds(manifest: str, split: str, count: int | None = None) -> Iterator[tuple[Recordings, Recordings]]:
    recordings = read_corpus(CORPORA / manifest)
    for fold in split_corpus(dict(enumerate(recordings)), split, count).folds:
        yield [recordings[index] for index in fold.train], [recordings[index] for index in fold.test]


def right(model: Graph, recordings: Recordings, snr_db: float | None = None) -> list[bool]:
    return [outcome.right for outcome in sonant.evaluate(model, recordings, snr_db=snr_db).outcomes]


def labels_heard(model: Graph, sounds: Sequence[Array], rate: int = RATE) -> list[list[str]]:
    """Strings sounds together with pauses of 0.5-1 s, under white noise 25 dB down, and listens.

    Returns the label of every decision that overlaps each sound. A rejection has an empty label.
    """
    random = np.random.default_rng(0)
    pauses = [np.zeros(round(random.uniform(0.5, 1) * rate), np.float32) for _ in range(len(sounds) + 1)]
    pieces = [pauses[0], *(piece for pair in zip(sounds, pauses[1:], strict=True) for piece in pair)]
    stream = np.concatenate(pieces)
    stream += random.normal(0, np.median([sound.std() for sound in sounds]) / 10 ** (25 / 20), len(stream))
    log = sonant.run(model, stream, rate=rate)
    times = (np.cumsum([len(piece) for piece in pieces])[:-1] / rate).reshape(-1, 2)
    return [list(log["label"][(log["start"] < end) & (log["end"] > start)]) for start, end in times]


def found_once(model: Graph, recordings: Recordings, rate: int = RATE) -> list[bool]:
    """A stream for each speaker, of their takes in a random order."""
    outcomes = []
    for speaker in sorted({recording.speaker for recording in recordings}):
        own = [recording for recording in recordings if recording.speaker == speaker]
        own = [own[index] for index in np.random.default_rng(0).permutation(len(own))]
        heard = labels_heard(model, [soxr.resample(*sound_of(each.clip.path), rate) for each in own], rate)
        outcomes += [labels == list(each.labels) for labels, each in zip(heard, own, strict=True)]
    return outcomes


def noises_accepted(model: Graph) -> list[bool]:
    """Synthetic coughs and knocks: noise through three random resonances, dying away."""
    random, sounds = np.random.default_rng(1), []
    for _ in range(40):
        length = round(random.uniform(0.1, 0.6) * RATE)
        sound = random.normal(size=length) * np.exp(-np.linspace(0, random.uniform(1, 5), length))
        for hz in random.uniform([250, 1000, 2200], [900, 2000, 4000]):
            pole = np.exp((-random.uniform(150, 600) + 2j * hz) * np.pi / RATE)
            sound = lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], sound)
        sounds.append(np.float32(0.05) * (sound / sound.std()).astype(np.float32))
    return [any(labels) for labels in labels_heard(model, sounds)]


def trained(recordings: Recordings) -> Graph:
    began = time.process_time()
    model = sonant.train("words", recordings).model
    print(f"  trained on {len(recordings)} takes in {time.process_time() - began:.0f} s", file=sys.stderr)
    return model


def ten_takes(baseline: bool) -> Results:
    for train, test in folds("fsdd/ten-takes.csv", "takes"):
        yield "FSDD, 6 takes to train and 4 to test", right(trained(train), test)
        if baseline:
            yield "  baseline", Baseline(train).right(test)


def fsdd(baseline: bool) -> Results:
    for train, test in folds("fsdd/manifest.csv", "speakers"):
        model = trained(train)
        outcomes = right(model, test)
        yield "FSDD, each speaker held out", outcomes
        if baseline:
            yield "  baseline", Baseline(train).right(test)
        yield "  strung together: found once and right", found_once(model, test, 8000)
        yield f"  {test[0].speaker}", outcomes


def gujarati(baseline: bool) -> Results:
    for train, test in folds("gujarati/manifest.csv", "speakers", 5):
        model = trained(train)
        yield "Gujarati, unseen speakers", right(model, test)
        yield "  white noise at 10 dB", right(model, test, 10)
        if baseline:
            peer = Baseline(train)
            yield "  baseline", peer.right(test)
            yield "  baseline, white noise at 10 dB", peer.right(test, 10)
        yield "  strung together: found once and right", found_once(model, test)
        yield "  the same at 8 kHz", found_once(model, test, 8000)
        yield "  synthetic coughs accepted", noises_accepted(model)


def untaught(_: bool) -> Results:
    """Eight speakers teach a random seven digits, and two others say all ten."""
    random = np.random.default_rng(7)
    for train, test in folds("gujarati/manifest.csv", "speakers", 5):
        taught = {str(digit) for digit in random.permutation(10)[:7]}
        outcomes = sonant.evaluate(
            trained([each for each in train if each.labels[0] in taught]), test
        ).outcomes
        yield (
            "Gujarati, unseen speakers, 7 digits: accepted and right",
            [each.right and each.accepted for each in outcomes if each.truth in taught],
        )
        yield "  other digits accepted", [each.accepted for each in outcomes if each.truth not in taught]


def few_takes(baseline: bool) -> Results:
    """Each speaker who has ten takes teaches a random seven digits with their first three."""
    recordings, random = read_corpus(CORPORA / "gujarati/manifest.csv"), np.random.default_rng(7)
    for speaker in sorted({each.speaker for each in recordings if each.columns["take"] == "10"}):
        taught = {str(digit) for digit in random.permutation(10)[:7]}
        own = [each for each in recordings if each.speaker == speaker]
        train = [each for each in own if each.labels[0] in taught and int(each.columns["take"]) <= 3]
        test = [each for each in own if each not in train]
        model = trained(train)
        outcomes = sonant.evaluate(model, test).outcomes
        yield (
            "Gujarati, one speaker, 3 takes of 7 digits: accepted and right",
            [each.right and each.accepted for each in outcomes if each.truth in taught],
        )
        yield "  other digits accepted", [each.accepted for each in outcomes if each.truth not in taught]
        yield "  synthetic coughs accepted", noises_accepted(model)
        if baseline:
            known = [each for each in test if each.labels[0] in taught]
            yield "  baseline, which rejects nothing: right", Baseline(train).right(known)


STUDIES: dict[str, Callable[[bool], Results]] = {
    "ten-takes": ten_takes,
    "few-takes": few_takes,
    "untaught": untaught,
    "gujarati": gujarati,
    "fsdd": fsdd,
}


def main() -> None:
    names = [name for name in sys.argv[1:] if name != "--no-baseline"] or list(STUDIES)
    if set(names) - set(STUDIES):
        sys.exit(__doc__)
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    for name in names:
        rows: dict[str, list[float]] = defaultdict(list)
        for row, outcomes in STUDIES[name]("--no-baseline" not in sys.argv):
            rows[row] += outcomes
            print(f"  {row.strip()}: {np.mean(outcomes):.1%}", file=sys.stderr)
        for row, outcomes in rows.items():
            print(f"{row:<66}{np.mean(outcomes):8.2%} of {len(outcomes)}", flush=True)


if __name__ == "__main__":
    main()
