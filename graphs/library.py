"""Finds a graph, a model or a study by its built-in name or its path."""

import dataclasses
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sonant.graphs.graph import Graph
from sonant.graphs.model import read_model
from sonant.graphs.plan import check
from sonant.graphs.tables import read_toml
from sonant.protocol import EventsSpec, SonantError, suggest

_HERE = Path(__file__).parent

GraphLike = Graph | str | Path


def builtin_graphs() -> dict[str, Path]:
    return {path.stem: path for path in sorted((_HERE / "builtin").glob("*.toml"))}


def builtin_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted((_HERE / "studies").glob("*.toml"))}


def bundled_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted((_HERE / "models").glob("*.sonant"))}


def locate(name: str | Path, builtin: Mapping[str, Path], noun: str) -> Path:
    """A built-in name wins over a file, which `./name` still reaches."""
    if isinstance(name, str) and name in builtin:
        return builtin[name]
    if not Path(name).is_file():
        raise SonantError(f"there is no file or built-in {noun} '{name}'. {suggest(str(name), builtin)}")
    return Path(name)


def load(name: GraphLike, settings: Mapping[str, Any] | None = None, *, bundled: bool = True) -> Graph:
    """A graph file, a model file or a built-in name, which gives its bundled model if it has one."""
    if isinstance(name, Graph):
        graph = name
    else:
        path = locate(name, builtin_graphs() | (bundled_models() if bundled else {}), "graph")
        if path.suffix.lower() == ".sonant" or zipfile.is_zipfile(path):
            graph = read_model(path, str(name))
        else:
            graph = Graph.from_table(read_toml(path), str(name))
    if not settings:
        return graph
    if graph.learnt is not None:
        _keep_features(graph, settings)
    return graph.with_settings(settings)


def load_untrained(name: GraphLike, settings: Mapping[str, Any] | None = None) -> Graph:
    """A graph to train. A model gives the graph that it carries."""
    return load(dataclasses.replace(load(name, bundled=False), learnt=None, about={}), settings)


def _keep_features(model: Graph, settings: Mapping[str, Any]) -> None:
    plan = check(model)
    inputs = plan.recogniser.inputs if plan.recogniser else ()
    fixed = model.upstream(name for name in inputs if not isinstance(plan.steps[name].spec, EventsSpec))
    for key in settings:
        name, _, parameter = key.partition(".")
        if name in fixed and parameter not in ("process", "channel"):
            raise SonantError(
                f"{model.origin}: setting {key} would change the features that this model learnt from. "
                "Train a new model with that setting."
            )
