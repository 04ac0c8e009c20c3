"""Scoring one graph or model on a corpus."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sonant.corpus import Recording, read_corpus
from sonant.graphs import load
from sonant.graphs.library import GraphLike
from sonant.lab.bench import Bench, Trial
from sonant.lab.results import Evaluation
from sonant.runtime.report import Progress, no_progress
from sonant.runtime.workers import Workers

CorpusLike = str | Path | Sequence[Recording]


def recordings_of(corpus: CorpusLike, tier: str | None) -> Sequence[Recording]:
    return read_corpus(corpus, tier=tier) if isinstance(corpus, str | Path) else corpus


def evaluate(
    graph: GraphLike,
    corpus: CorpusLike,
    *,
    split: str | None = None,
    folds: int | None = None,
    label: str | None = None,
    tier: str | None = None,
    snr_db: float | None = None,
    by: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    workers: Workers | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Cross-validate a graph, holding out speakers by default, or score a model as it is."""
    loaded = load(graph, settings, bundled=False)
    trial = Trial(label, split, folds, snr_db=[snr_db], by=[column.lower() for column in by])
    return Bench(recordings_of(corpus, tier), workers, progress).evaluate(loaded, trial)[0]
