"""Results as tables of plain text, for the terminal and the HTML report alike."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from sonant.lab.results import SHARED_SPEAKERS, Evaluation
from sonant.lab.studies import Finding, StudyResult


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = field(default_factory=list)
    detail: bool = False
    """Whether it is too much for the terminal."""


def evaluation_tables(result: Evaluation) -> list[Table]:
    score = result.score
    rows = [["Accuracy (95% interval)", str(score)], ["Right", f"{score.right} of {score.total}"]]
    if result.rejected:
        rows += [
            ["Accepted and right", f"{result.accepted_right:.1%}"],
            ["Rejected", f"{result.rejected:.1%}"],
        ]
    if (edits := result.edits) and result.speech_edits:
        rows += [
            ["Error rate with no boundaries given", f"{edits.rate:.1%} of {edits.reference}"],
            [
                "Substitutions, deletions, insertions",
                f"{edits.substitutions}, {edits.deletions}, {edits.insertions}",
            ],
            ["Error rate, silence left out", f"{result.speech_edits.rate:.1%}"],
        ]
    tables = [Table(result.graph + _noise(result), [], rows, _method(result))]
    for name, scores in result.breakdowns.items():
        rows = [[key, str(each), str(each.total)] for key, each in scores.items()]
        tables.append(Table(f"By {name}", [name, "accuracy", "decisions"], rows))
    return tables


def study_tables(result: StudyResult) -> list[Table]:
    trials = defaultdict(list)
    for finding in result.findings:
        trials[(finding.trial or result.study) + _noise(finding.evaluation)].append(finding)
    return [table for title, findings in trials.items() for table in _trial_tables(title, findings)]


def finding_title(finding: Finding) -> str:
    return ": ".join(filter(None, [finding.trial, _cell(finding)])) + _noise(finding.evaluation)


def _trial_tables(title: str, findings: list[Finding]) -> list[Table]:
    columns = {
        "features": [each.features for each in findings],
        "recogniser": [each.recogniser for each in findings],
        "accuracy (95%)": [str(each.evaluation.score) for each in findings],
        "paper": ["" if each.paper is None else f"{each.paper:g}%" for each in findings],
        "error rate": [
            f"{each.evaluation.edits.rate:.1%}" if each.evaluation.edits else "" for each in findings
        ],
        "train s": [f"{each.evaluation.train_s:.2f}" for each in findings],
        "test s": [f"{each.evaluation.test_s:.2f}" for each in findings],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    notes = [
        *_method(findings[0].evaluation),
        "Times are processor seconds over all folds, without features.",
    ]
    if "paper" in columns:
        notes.append("The paper's figures come from its own recordings, not from this corpus.")
    tables = [Table(title, list(columns), list(zip(*columns.values(), strict=True)), notes)]
    for name in findings[0].evaluation.breakdowns:
        scores = [each.evaluation.breakdowns.get(name, {}) for each in findings]
        keys = sorted({key for each in scores for key in each})
        rows = [
            [_cell(finding), *(f"{100 * each[key].accuracy:.1f}" if key in each else "" for key in keys)]
            for finding, each in zip(findings, scores, strict=True)
        ]
        tables.append(Table(f"{title}, % by {name}", ["", *keys], rows, detail=len(keys) > 12))
    return tables


def _cell(finding: Finding) -> str:
    return f"{finding.features}, {finding.recogniser}"


def _noise(result: Evaluation) -> str:
    return "" if result.snr_db is None else f", white noise at {result.snr_db:g} dB SNR"


def _method(result: Evaluation) -> list[str]:
    return [f"Split: {result.split}.", *[SHARED_SPEAKERS] * result.shares_speakers]
