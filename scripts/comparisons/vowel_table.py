"""How far the flags and repairs of `sonant measure` can be trusted, for docs/measuring.md.

Run it as `python -m scripts.comparisons.vowel_table`.
"""

import copy
from dataclasses import replace

import numpy as np

from scripts import CORPORA
from sonant.corpus.layouts import find_corpus
from sonant.lab.measure.columns import tabulate
from sonant.lab.measure.corpus import read_tokens
from sonant.lab.measure.readings import Readings
from sonant.lab.measure.request import Request, prepare
from sonant.lab.measure.table import groups
from sonant.lab.measure.tokens import Selection, Token, find_tokens
from sonant.protocol import Array
from sonant.runtime.pool import Workers

POSSIBLE_HZ = {
    "i": ((0, 620), (1550, np.inf)),
    "e": ((0, 800), (1400, np.inf)),
    "a": ((450, 1400), (800, 2300)),
    "o": ((0, 800), (0, 1750)),
    "u": ((0, 620), (0, 1900)),
}
"""Generous limits of F1 and F2, for any speaker of any language. Sonant itself never sees them."""
SHORTEST_S = 0.05


def read(corpus: str) -> tuple[list[Token], Readings, Request]:
    graph, request = prepare("20,50,80", (), None)
    tokens = find_tokens(find_corpus(CORPORA / corpus), Selection()).tokens
    return tokens, read_tokens(graph, tokens, request, Workers())[0], request


def shuffled(tokens: list[Token]) -> list[Token]:
    """Each speaker's labels dealt out afresh."""
    random, dealt = np.random.default_rng(0), list(tokens)
    for places in groups(token.speaker for token in tokens):
        for place, other in zip(places, random.permutation(places), strict=True):
            dealt[place] = replace(tokens[place], label=tokens[other].label)
    return dealt


def judge(tokens: list[Token], readings: Readings, request: Request) -> dict[str, Array]:
    """For each figure, 1 or 0 for each row, or NaN where the row does not count."""
    table, other = (
        tabulate(each, copy.deepcopy(readings), request, {})[0] for each in (tokens, shuffled(tokens))
    )
    limits = np.array([POSSIBLE_HZ.get(token.label, np.full((2, 2), np.nan)) for token in tokens])
    known = np.isfinite(limits[:, 0, 0]) & (table["duration"] >= SHORTEST_S)

    def wrong(hertz: Array) -> Array:
        return ~((limits[..., 0] < hertz) & (hertz < limits[..., 1])).all(axis=1)

    hertz, moved = table.formants(), other.formants()
    differs = (np.abs(moved / hertz - 1) > 0.1) | (np.isnan(moved) != np.isnan(hertz))
    measured = table["skipped"] == ""
    figures = {
        "Impossible or missing, as tracked": (wrong(readings.curves[:, request.middle, 1:3]), known),
        "Impossible or missing, in the table": (wrong(hertz), known),
        "Impossible, with no flag": (wrong(hertz) & table.trusted, known),
        "Flagged": (table["flag"] != "", measured),
        "Repaired": (table["repaired"] != "", measured),
        "Moved by over 10% when labels are shuffled": (differs.any(axis=1), measured),
    }
    return {name: np.where(counted, holds, np.nan) for name, (holds, counted) in figures.items()}


def main() -> None:
    tokens, readings, request = read("languages")
    languages = sorted({token.speaker for token in tokens})
    first = np.array([token.speaker in languages[: len(languages) // 2] for token in tokens])
    field = judge(tokens, readings, request)
    columns = {
        "First 14 languages": {name: values[first] for name, values in field.items()},
        "Other 14 languages": {name: values[~first] for name, values in field.items()},
        "All 28": field,
        "TIMIT": judge(*read("timit-sample")),
        "ARCTIC": judge(*read("arctic-slt")),
    }
    print("| |", " | ".join(columns), "|\n|" + " --- |" * (len(columns) + 1))
    for name in field:
        cells = (f"{np.nanmean(own[name]):.1%}" if (own[name] >= 0).any() else "" for own in columns.values())
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
