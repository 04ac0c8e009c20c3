"""Training a model."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from sonant import __version__
from sonant.corpus import Recording
from sonant.graphs import Graph, check, load_untrained, save_model
from sonant.graphs.library import GraphLike
from sonant.lab.bench import speaker_digest, with_labels
from sonant.lab.evaluation import CorpusLike, recordings_of
from sonant.lab.features import Features, Treatment, copies_for, extract, fit_rate, recogniser_of
from sonant.lab.fitting import fit, run_fold
from sonant.lab.splits import Corpus, Fold, given_fold, split_corpus
from sonant.protocol import SonantError
from sonant.runtime.report import Problem, Progress, no_progress
from sonant.runtime.workers import Workers

MIN_TAKES = 2

_CHECK_FOLDS = 3
_CHECK_TAKES = 300
"""About the most takes that looking for confusions scores or, in each fold, trains on."""


@dataclass(frozen=True)
class Trained:
    """A model, and what went into it."""

    model: Graph = field(repr=False)
    takes: Mapping[str, int]
    """For each label."""
    problems: list[Problem]
    recordings: Mapping[int, Recording] = field(repr=False)
    features: Features = field(repr=False)

    def save(self, path: str | Path) -> None:
        save_model(self.model, path)

    def confusions(
        self, workers: Workers | None = None, progress: Progress = no_progress
    ) -> tuple[int, Counter[tuple[str, str]]]:
        """Retrain with some takes held out. Returns how many were, and each (said, heard) mistake."""
        graph, takes = replace(self.model, learnt=None), self.features.takes
        folds = _check_folds(self.recordings, len(self.takes))
        jobs = (
            (graph, [take for i in fold.train for take in takes[i]], [[takes[i][0] for i in fold.test]])
            for fold in folds
        )
        pairs: list[tuple[str, str]] = []
        progress("Looking for confusions", 0, len(folds))
        for done, (_, (answers,)) in enumerate((workers or Workers()).map(run_fold, jobs), 1):
            for index, events in zip(folds[done - 1].test, answers.events, strict=True):
                pairs += zip(self.recordings[index].labels, (event.best for event in events), strict=True)
            progress("Looking for confusions", done, len(folds))
        return len(pairs), Counter((said, heard) for said, heard in pairs if said != heard)


def train(
    graph: GraphLike,
    corpus: CorpusLike,
    *,
    label: str | None = None,
    tier: str | None = None,
    settings: Mapping[str, Any] | None = None,
    workers: Workers | None = None,
    progress: Progress = no_progress,
) -> Trained:
    """Train a graph's recogniser. A corpus with its own train and test sets lends only the first."""
    untrained = load_untrained(graph, settings)
    recordings = with_labels(untrained, recordings_of(corpus, tier), label)
    if given := given_fold(dict(enumerate(recordings))):
        recordings = [recordings[index] for index in given.train]
    untrained = fit_rate(untrained, recordings)
    features = extract(
        untrained, recordings, Treatment(copies_for(untrained, len(recordings))), workers, progress
    )
    used = {index: recordings[index] for index in features.takes}
    counts = Counter({label: 0 for recording in recordings for label in recording.labels})
    counts.update(label for recording in used.values() for label in recording.labels)
    if not recogniser_of(check(untrained))[1].continuous:
        _require_enough(counts, features.problems)
    progress("Training", 0, 1)
    model = fit(untrained, [take for takes in features.takes.values() for take in takes])
    progress("Training", 1, 1)
    counted = {label: count for label, count in sorted(counts.items()) if count}
    speakers = sorted({speaker_digest(recording.speaker) for recording in used.values()})
    about = {"sonant": __version__, "takes": counted, "speakers": speakers}
    training = msgspec.structs.replace(model.training, label=(label or model.training.label).lower())
    return Trained(replace(model, about=about, training=training), counted, features.problems, used, features)


def _check_folds(corpus: Corpus, labels: int) -> list[Fold]:
    # With one take each, a take held out alone would be matched to its speaker's other words.
    repeats = len({(each.speaker, each.labels) for each in corpus.values()}) < len(corpus)
    split = "takes" if repeats or not all(each.speaker for each in corpus.values()) else "speakers"
    if (parts := -(-len(corpus) // max(_CHECK_TAKES, 6 * labels))) > 1:
        corpus = {index: corpus[index] for index in split_corpus(corpus, split, parts).folds[0].test}
    return split_corpus(corpus, split, _CHECK_FOLDS).folds[: max(1, _CHECK_TAKES // len(corpus))]


def _require_enough(counts: Counter[str], problems: list[Problem]) -> None:
    if scarce := sorted(label for label, count in counts.items() if count < MIN_TAKES):
        names = ", ".join(f"'{label}'" for label in scarce[:12]) + ", …" * (len(scarce) > 12)
        failures = "".join(f"\n  {problem}" for problem in problems[:12] if problem.failed)
        raise SonantError(
            f"too few takes of {names}: each label needs {MIN_TAKES} that can be used, and 3 is better."
            + failures
        )
