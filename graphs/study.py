"""Study files: a grid of features by recognisers, and the trials that each cell is put to."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from sonant.graphs.graph import Graph, blame
from sonant.graphs.library import builtin_graphs, builtin_studies, load_untrained, locate
from sonant.graphs.plan import check
from sonant.graphs.tables import read_toml, typed
from sonant.protocol import Millis, SonantError, suggest

MAX_CELLS = 1000
Decibels = Annotated[float, msgspec.Meta(ge=-50, le=100)]


class TrialEntry(msgspec.Struct):
    """One `[[trials]]` table."""

    name: str = ""
    label: str | None = None
    split: Literal["speakers", "takes", "leave-one-out", "given"] | None = None
    folds: Annotated[int, msgspec.Meta(ge=2)] | None = None
    within: str | None = None
    centre_ms: Millis | None = None
    snr_db: list[Decibels] = []
    by: list[str] = []
    paper: dict[str, dict[str, float]] = {}


class _File(msgspec.Struct):
    description: str = ""
    nodes: dict[str, Any] = {}
    segments: str = ""
    features: dict[str, dict[str, Any]] = {}
    recognisers: dict[str, dict[str, Any]] = {}
    only: list[tuple[str, str]] = []
    graphs: list[str] = []
    training: dict[str, Any] = {}
    classes: dict[str, list[str]] = {}
    trials: list[dict[str, Any]] = []


@dataclass(frozen=True)
class Cell:
    features: str
    recogniser: str
    graph: Graph


@dataclass(frozen=True)
class Study:
    origin: str
    description: str
    cells: list[Cell]
    trials: list[TrialEntry]
    classes: dict[str, list[str]]


def load_study(name: str | Path) -> Study:
    """A study file or a built-in study, with the graph of every cell checked."""
    table = read_toml(locate(name, builtin_studies(), "study"))
    with blame(str(name)):
        file = typed(table, _File)
        trials = [typed(trial, TrialEntry) for trial in file.trials or [{}]]
        if (len(file.features) * len(file.recognisers) + len(file.graphs)) * len(trials) > MAX_CELLS:
            raise SonantError(f"it has more than the limit of {MAX_CELLS} cells over all its trials.")
        for features, recogniser in file.only:
            _require(features, file.features, "features")
            _require(recogniser, file.recognisers, "recogniser")
        for graph in file.graphs:
            _require(graph, builtin_graphs(), "built-in graph")
        cells = [*_grid(file), *(Cell(graph, "graph", load_untrained(graph)) for graph in file.graphs)]
        if not cells:
            raise SonantError("a study needs [features.NAME] and [recognisers] tables, or a list of graphs.")
        for cell in cells:
            check(cell.graph)
    return Study(str(name), file.description, cells, trials, file.classes)


def _require(name: str, known: Any, noun: str) -> None:
    if name not in known:
        raise SonantError(f"there is no {noun} '{name}'. {suggest(name, known)}")


def _grid(file: _File) -> Iterator[Cell]:
    for features, nodes in file.features.items():
        if not nodes:
            raise SonantError(f"[features.{features}] has no nodes.")
        inputs = [list(nodes)[-1], *filter(None, [file.segments])]
        for recogniser, entry in file.recognisers.items():
            if not file.only or (features, recogniser) in file.only:
                ending = {
                    "recogniser": {"input": inputs, **entry},
                    "log": {"type": "log", "input": "recogniser"},
                }
                table = {"nodes": file.nodes | nodes | ending, "training": file.training}
                yield Cell(features, recogniser, Graph.from_table(table, f"{features} with {recogniser}"))
