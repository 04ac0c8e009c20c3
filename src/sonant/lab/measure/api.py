"""`sonant.measure`."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sonant.corpus.layouts import find_corpus
from sonant.graphs import load
from sonant.graphs.tables import argument
from sonant.lab.measure.corpus import channel_of, read_tokens, reading_problems
from sonant.lab.measure.normalisation import check_methods, normalise_all
from sonant.lab.measure.table import parse_points, tabulate
from sonant.lab.measure.tokens import Selection, find_tokens
from sonant.protocol import Array, SonantError
from sonant.runtime.pool import Workers


def measure(
    corpus: str | Path,
    *,
    tier: str | Sequence[str] = (),
    word_tier: str | None = None,
    labels: str | None = None,
    speaker: str | None = None,
    annotations: str | Path | None = None,
    points: Sequence[float] = (20, 50, 80),
    normalise: str | Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    jobs: int = 1,
) -> dict[str, Array]:
    """The table of `sonant measure`, with a row for each vowel, as one array a column.

    The arguments are that command's options. Times are in seconds and frequencies in Hz, with NaN where
    there is no value. A recording that fails among others gives a warning. For example:

        table = sonant.measure("corpus", points=[50], normalise="lobanov")
        table["f1_50"][table["label"] == "i"]
    """
    if not isinstance(corpus, str | os.PathLike) or not isinstance(annotations, str | os.PathLike | None):
        raise SonantError("corpus and annotations are paths, of a folder, a manifest or a recording.")
    graph, tiers, methods = (
        load("formants", settings),
        _several("tier", tier),
        _several("normalise", normalise),
    )
    percentages = parse_points(",".join(map(str, argument("points", points, list[float]))))
    names = argument("word_tier, labels and speaker", [word_tier, labels, speaker], list[str | None])
    recordings = find_corpus(corpus, annotated=bool(tiers), grids=Path(annotations) if annotations else None)
    tokens, problems, _ = find_tokens(
        recordings, Selection(tiers, names[0], names[1], names[2], channel_of(graph))
    )
    check_methods(methods, tokens)
    with Workers(jobs) as workers:
        readings, ends = read_tokens(graph, tokens, percentages, workers)
    table = tabulate(tokens, readings, ends, percentages)
    for note in [*normalise_all(table, methods), *problems, *reading_problems(tokens, ends)]:
        warnings.warn(str(note), stacklevel=2)
    return table.columns


def _several(name: str, value: str | Sequence[str] | None) -> list[str]:
    found = argument(name, value, str | list[str] | None) or []
    return [found] if isinstance(found, str) else found
