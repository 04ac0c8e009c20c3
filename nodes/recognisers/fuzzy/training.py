"""Learns a few readable fuzzy rules from labelled rows."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement

import numpy as np

from sonant.nodes.recognisers.fuzzy.rules import Corners, Rule, Sets, in_order, membership
from sonant.protocol import Array

NAMES = ("lowest", "very_low", "low", "medium", "high", "very_high", "highest")

_CLUSTERING_PASSES = 20
_SEARCH_PASSES = 2
_REVISIONS = 2
_MOST_CLAUSES = 4
_LEAST_WEIGHT = 0.05
_CLAUSE_GAIN = 1.02
"""A clause must make its rule this many times more useful than it is without."""


def partition(values: Array, count: int) -> dict[str, Corners]:
    """Up to `count` triangles that add up to 1 everywhere, with round apexes at the values' clusters."""
    values = values.clip(*np.quantile(values, [0.01, 0.99]))
    centres = np.quantile(np.unique(values), (np.arange(count) + 0.5) / count)
    for _ in range(_CLUSTERING_PASSES):
        nearest = np.searchsorted((centres[1:] + centres[:-1]) / 2, values)
        centres = np.array([values[nearest == cluster].mean() for cluster in np.unique(nearest)])
    whole = np.array_equal(values.round(), values) or not np.ptp(centres)
    digits = 0 if whole else 1 - math.floor(math.log10(np.diff(centres).min()))
    apexes = [-math.inf, *sorted({round(centre, digits) for centre in centres.tolist()}), math.inf]
    half, middle = (len(apexes) - 2) // 2, len(NAMES) // 2
    names = [NAMES[middle + n] for n in range(-half, half + 1) if n or len(apexes) % 2]
    return {
        name: (low, low if math.isinf(low) else apex, high if math.isinf(high) else apex, high)
        for name, low, apex, high in zip(names, apexes, apexes[1:], apexes[2:], strict=False)
    }


def _phrase(names: Sequence[str]) -> str:
    return " or ".join(names) if len(names) <= 2 else f"{names[0]} to {names[-1]}"


class _Clauses:
    """Everything that a rule can say of one column: nothing, which is choice 0, or a run of its sets."""

    def __init__(self, column: str, sets: Mapping[str, Corners], values: Array) -> None:
        names = in_order(sets)
        degrees = np.array([membership(values, sets[name]) for name in names])
        runs = [slice(first, last + 1) for first, last in combinations_with_replacement(range(len(names)), 2)]
        self.texts = ["", *(f"{column} is {_phrase(names[run])}" for run in runs)]
        self.degrees = np.array(
            [np.ones(len(values)), *(degrees[run].sum(axis=0).clip(0, 1) for run in runs)]
        )
        self.squares = self.degrees**2


def learn_rules(
    columns: Mapping[str, Array], sets: Sets, labels: Sequence[str], targets: Array, shares: Array, most: int
) -> list[Rule]:
    """For each label, up to `most` rules whose summed strength best gives its share of the rows nearby.

    Rules are added one at a time against what is still unexplained, in least squares weighted by the rows'
    `shares`. Each is then searched for again with the others in place.
    """
    clauses = [_Clauses(column, sets[column], values) for column, values in columns.items()]
    rules = []
    for target, label in enumerate(labels):
        unexplained = (targets == target).astype(np.float64)
        found = [("", 0.0, np.zeros(len(targets)))] * most
        for slot in list(range(most)) * (1 + _REVISIONS):
            unexplained += found[slot][1] * found[slot][2]
            found[slot] = _best_rule(clauses, unexplained, shares)
            unexplained -= found[slot][1] * found[slot][2]
        weights: dict[str, float] = {}
        for text, weight, _ in found:
            weights[text] = weights.get(text, 0) + weight
        strongest, *others = sorted(weights, key=weights.__getitem__, reverse=True)
        kept = [strongest, *(text for text in others if weights[text] >= _LEAST_WEIGHT)]
        rules += [Rule(text, label, min(1.0, round(weights[text], 2))) for text in kept]
    return rules


def _best_rule(clauses: Sequence[_Clauses], wanted: Array, shares: Array) -> tuple[str, float, Array]:
    """The condition that explains most of `wanted`, its weight, and how far it holds in each row."""
    chosen = [0] * len(clauses)

    def holds(*, without: int = -1) -> Array:
        degrees = np.ones(len(wanted))
        for place, choice in enumerate(chosen):
            if choice and place != without:
                degrees *= clauses[place].degrees[choice]
        return degrees

    def options(place: int) -> Array:
        """The fall in squared error with each choice for one column, the others staying as they are."""
        rest = holds(without=place)
        overlap = (clauses[place].degrees @ (shares * rest * wanted)).clip(0)
        gains: Array = overlap**2 / (clauses[place].squares @ (shares * rest**2) + 1e-12)
        gains[0] *= _CLAUSE_GAIN
        return gains

    order = np.argsort([-options(place)[1:].max() for place in range(len(clauses))], kind="stable").tolist()
    for place in order * _SEARCH_PASSES:
        others = np.count_nonzero(chosen) - bool(chosen[place])
        if others < _MOST_CLAUSES:
            least = 0 if others else 1
            chosen[place] = least + int(options(place)[least:].argmax())
    degrees = holds()
    weight = float((shares * degrees) @ wanted / (shares @ degrees**2 + 1e-12))
    texts = [column.texts[choice] for column, choice in zip(clauses, chosen, strict=True) if choice]
    return " and ".join(texts), min(1.0, max(0.0, weight)), degrees
