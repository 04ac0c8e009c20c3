"""Fuzzy sets and rules as a graph file writes them, and inference from them."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated

import msgspec
import numpy as np

from sonant.protocol import Array, Share, SonantError, TrackSpec, suggest

MOST_RULES = 1000
MOST_SETS = 32
MOST_CLAUSES = 32

Corners = tuple[float, float, float, float]
"""A trapezoid: where membership leaves 0, reaches 1, leaves 1 and is back at 0."""

Sets = dict[str, dict[str, Corners]]
"""For each column, its fuzzy sets by name."""


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename={"condition": "if"}):
    """Such as: if = "lobe_ms is low or medium and peaks is low to high", then = "e", weight = 0.8."""

    condition: Annotated[str, msgspec.Meta(max_length=2000)]
    then: Annotated[str, msgspec.Meta(min_length=1)]
    weight: Share = 1.0


def membership(values: Array, corners: Corners) -> Array:
    """How far each value is in a trapezoid. Equal corners make a crisp edge, which belongs to the set."""
    foot, shoulder, far_shoulder, far_foot = corners
    rise = (values - foot) / (shoulder - foot) if foot < shoulder else values >= shoulder
    fall = (far_foot - values) / (far_foot - far_shoulder) if far_shoulder < far_foot else values <= far_foot
    return np.asarray(np.minimum(rise, fall), np.float64).clip(0, 1)


def in_order(sets: Mapping[str, Corners]) -> list[str]:
    """The names of a column's sets, from the lowest to the highest."""
    return sorted(sets, key=sets.__getitem__)


def check_sets(sets: Sets, track: TrackSpec) -> None:
    for column, named in sets.items():
        track.index(column)
        if len(named) > MOST_SETS:
            raise SonantError(f"'{column}' has {len(named)} sets; the limit is {MOST_SETS}.")
        for name, (a, b, c, d) in named.items():
            if not re.fullmatch(r"\S+", name) or name.lower() in ("and", "or", "is", "to"):
                raise SonantError(f"the set '{name}' needs a one-word name other than and, or, is or to.")
            sloping = [end for edge in ((a, b), (c, d)) if edge[0] != edge[1] for end in edge]
            if not (a <= b <= c <= d and np.isfinite(sloping).all()):
                raise SonantError(
                    f"the set '{name}' of '{column}' needs four corners in rising order. "
                    "For an open end, write -inf twice or inf twice."
                )


def _parse(condition: str, sets: Sets) -> list[tuple[str, list[str]]]:
    """Each clause's column and the sets that will do for it."""
    clauses = []
    for clause in re.split(r" and ", " ".join(condition.split()), flags=re.IGNORECASE):
        if not (match := re.fullmatch(r"(\S+) is (\S+(?: (?:or|to) \S+)*)", clause, flags=re.IGNORECASE)):
            raise SonantError(
                f"'{clause}' must read 'COLUMN is SET', '… is SET or SET' or '… is SET to SET'."
            )
        column, words = match[1], match[2].split()
        if column not in sets:
            raise SonantError(f"there are no sets for a column '{column}'. {suggest(column, sets)}")
        order = in_order(sets[column])
        if unknown := [name for name in words[::2] if name not in order]:
            raise SonantError(f"'{column}' has no set '{unknown[0]}'. {suggest(unknown[0], order)}")
        named = set(words[::2])
        for one, link, other in zip(words[::2], words[1::2], words[2::2], strict=False):
            if link.lower() == "to":
                first, last = sorted(map(order.index, (one, other)))
                named.update(order[first:last])
        clauses.append((column, [name for name in order if name in named]))
    if len(clauses) > MOST_CLAUSES:
        raise SonantError(f"it has {len(clauses)} clauses; the limit is {MOST_CLAUSES}.")
    return clauses


class RuleBase:
    """An additive fuzzy system (Kosko 1994): `or` is a sum capped at 1, and `and` a product."""

    def __init__(self, sets: Sets, rules: Sequence[Rule], track: TrackSpec) -> None:
        check_sets(sets, track)
        if not 0 < len(rules) <= MOST_RULES:
            raise SonantError(f"it has {len(rules)} rules, but needs from 1 to {MOST_RULES}.")
        self.sets, self.rules = sets, tuple(rules)
        self.labels = tuple(sorted({rule.then for rule in rules}))
        self._clauses = []
        for number, rule in enumerate(rules, 1):
            try:
                self._clauses.append(_parse(rule.condition, sets))
            except SonantError as error:
                raise SonantError(f"rule {number}: {error}") from error
        self._places = {column: track.index(column) for column in sets}
        self._verdicts = np.array([[rule.then == label for label in self.labels] for rule in rules])

    def usable(self, rows: Array) -> Array:
        """The rows that have a value in every column with sets."""
        return np.asarray(rows[np.isfinite(rows[:, list(self._places.values())]).all(axis=1)], np.float64)

    def strengths(self, rows: Array) -> Array:
        """How strongly each rule fires on each usable row, weight included. Shaped (rows, rules)."""
        degrees = {
            (column, name): membership(rows[:, place], corners)
            for column, place in self._places.items()
            for name, corners in self.sets[column].items()
        }
        strengths = np.tile([rule.weight for rule in self.rules], (len(rows), 1)).astype(np.float64)
        for strength, clauses in zip(strengths.T, self._clauses, strict=True):
            for column, names in clauses:
                strength *= np.minimum(sum(degrees[column, name] for name in names), 1)
        return strengths

    def support(self, strengths: Array) -> Array:
        """The summed strength of each label's rules, in the order of `labels`."""
        return np.asarray(strengths @ self._verdicts)
