"""Runs a study."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sonant.corpus.sounds import CorpusLike, read_labelled
from sonant.graphs.study import Cell, Decibels, TrialEntry, load_study
from sonant.graphs.tables import argument
from sonant.lab.bench import Bench, Trial
from sonant.lab.results import Evaluation
from sonant.protocol import SonantError, suggest
from sonant.runtime.pool import Workers
from sonant.runtime.report import Problem, Progress, no_progress


@dataclass(frozen=True)
class Finding:
    """One cell in one trial at one noise level."""

    trial: str
    features: str
    recogniser: str
    evaluation: Evaluation
    paper: float | None
    """The paper's accuracy, in per cent, on its own recordings."""


@dataclass(frozen=True)
class StudyResult:
    study: str
    description: str
    findings: list[Finding]

    @property
    def problems(self) -> list[Problem]:
        return list(dict.fromkeys(problem for each in self.findings for problem in each.evaluation.problems))

    def to_json(self) -> dict[str, Any]:
        results = [
            {
                "trial": each.trial,
                "features": each.features,
                "recogniser": each.recogniser,
                "paper": each.paper,
            }
            | each.evaluation.to_json()
            for each in self.findings
        ]
        return {"study": self.study, "description": self.description, "results": results}


def study(
    name: str | Path,
    corpus: CorpusLike,
    *,
    split: str | None = None,
    folds: int | None = None,
    snr_db: Sequence[float] = (),
    trials: Sequence[str] = (),
    tier: str | None = None,
    workers: Workers | None = None,
    progress: Progress = no_progress,
) -> StudyResult:
    """Score every cell of a study in every trial, or in those named. The options replace the file's."""
    plan = load_study(name)
    split, folds = argument("split", split, str | None), argument("folds", folds, int | None)
    snr_db, trials = argument("snr_db", snr_db, list[Decibels]), argument("trials", trials, list[str])
    names = [entry.name for entry in plan.trials]
    if unknown := [trial for trial in trials if trial not in names]:
        raise SonantError(f"{name}: there is no trial '{unknown[0]}'. {suggest(unknown[0], names)}")
    entries = [entry for entry in plan.trials if not trials or entry.name in trials]
    bench = Bench(read_labelled(corpus, tier), workers, progress)

    def run(cell: Cell, entry: TrialEntry) -> list[Finding]:
        chosen = split or entry.split
        own_folds = entry.folds if chosen == entry.split else None
        levels = [None, *(snr_db or entry.snr_db)]
        trial = Trial(
            entry.label,
            chosen,
            folds or own_folds,
            entry.within,
            levels,
            entry.centre_ms,
            entry.by,
            plan.classes,
        )
        paper = entry.paper.get(cell.features, {}).get(cell.recogniser)
        return [
            Finding(
                entry.name, cell.features, cell.recogniser, result, paper if result.snr_db is None else None
            )
            for result in bench.evaluate(cell.graph, trial)
        ]

    # Cells that share features run together, so that one set at a time is in memory.
    findings = []
    for done, cell in enumerate(plan.cells):
        progress("Cells", done, len(plan.cells))
        findings += [finding for entry in entries for finding in run(cell, entry)]
    progress("Cells", len(plan.cells), len(plan.cells))
    findings.sort(key=lambda finding: names.index(finding.trial))
    return StudyResult(plan.origin, plan.description, findings)
