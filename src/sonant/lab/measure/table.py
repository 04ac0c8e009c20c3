"""Turns readings into the table: its columns, its flags, and a reason for each vowel skipped."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sonant.lab.measure import readings as reading
from sonant.lab.measure.readings import QUANTITIES
from sonant.lab.measure.tokens import Token
from sonant.protocol import Array, ItemEnd, SonantError

SHORTEST_S = 0.03
LEAST_CONFIDENCE = 0.5
_PITCH_JUMP, _FORMANT_JUMP = 1.4, 1.2
_OUTLIER_TOKENS, _OUTLIER_DEVIATIONS, _LEAST_DEVIATION = 8, 4, 0.06
_MOST_POINTS = 101
_CLIPPED_SHARE = 0.005
"""Of a vowel's samples: about one a pitch period. A recording that was merely normalised has far fewer."""


def parse_points(text: str) -> tuple[float, ...]:
    try:
        points = sorted({float(part.rstrip("%")) for part in text.replace(",", " ").split()})
    except ValueError:
        points = []
    if not 0 < len(points) <= _MOST_POINTS or not all(0 <= point <= 100 for point in points):
        raise SonantError(f"--points takes percentages of a vowel's length, such as 20,50,80, not '{text}'.")
    if 0 < points[-1] < 1:
        raise SonantError(f"--points takes percentages, so write {100 * points[-1]:g}, not {points[-1]:g}.")
    return tuple(points)


def groups(keys: Iterable[Hashable]) -> list[list[int]]:
    """The places of equal keys."""
    places = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    return list(places.values())


@dataclass(frozen=True)
class VowelTable:
    points: Sequence[float]
    columns: dict[str, Array]

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    @property
    def middle(self) -> float:
        """The point nearest to half way, which stands for the vowel in charts and statistics."""
        return min(self.points, key=lambda point: abs(point - 50))

    def name(self, quantity: str, point: float | None = None) -> str:
        return f"{quantity}_{self.middle if point is None else point:g}"

    def kinds(self) -> dict[str, type]:
        by_size: dict[str, type] = {"f4": np.float32, "f8": float, "i8": int}
        return {name: by_size.get(column.dtype.str[1:], str) for name, column in self.columns.items()}


def _why_skipped(token: Token, row: Array, formants: Array, end: ItemEnd) -> str:
    if end.error:
        return f"unreadable recording: {end.error}"
    if np.isnan(row[reading.START]):
        if token.end < math.inf or token.start >= end.seconds:
            return "past the end of the recording"
        if end.seconds - token.start > reading.LONGEST_SEARCH_S:
            return f"no start and end given, in over {reading.LONGEST_SEARCH_S} s of sound"
    elif row[reading.END] - row[reading.START] < 1000 * SHORTEST_S - 0.01:
        return f"shorter than {1000 * SHORTEST_S:g} ms"
    if np.isnan(formants).all():
        return "no voice" if np.isnan(row[reading.PITCH]) else "no formants"
    return ""


def _outliers(table: VowelTable) -> Array:
    """Tokens whose F1 or F2 lies far from the median of the same speaker's same vowel."""
    logs = np.log(np.column_stack([table[table.name("f1")], table[table.name("f2")]]))
    far = np.zeros(len(logs), bool)
    for group in groups(zip(table["speaker"], table["label"], strict=True)):
        places = np.array(group)[np.isfinite(logs[group]).all(axis=1)]
        if len(places) >= _OUTLIER_TOKENS:
            distances = np.abs(logs[places] - np.median(logs[places], axis=0))
            deviation = np.maximum(1.4826 * np.median(distances, axis=0), _LEAST_DEVIATION)
            far[places] = (distances > _OUTLIER_DEVIATIONS * deviation).any(axis=1)
    return far


def _texts(values: Iterable[str]) -> Array:
    return np.array(list(values), object)


def tabulate(
    tokens: Sequence[Token], readings: Array, ends: Mapping[str, ItemEnd], points: Sequence[float]
) -> VowelTable:
    values = readings[:, reading.VALUES :].reshape(len(tokens), len(QUANTITIES), len(points))
    skipped = _texts(
        _why_skipped(token, row, at_points[1:], ends[token.path])
        for token, row, at_points in zip(tokens, readings, values, strict=True)
    )
    kept = skipped == ""
    given = np.array([(token.start, token.end) for token in tokens])
    found = given[:, :1] + readings[:, [reading.START, reading.END]].astype(float).round(2) / 1000
    start, end = np.where(given[:, 1:] == math.inf, found, given).round(6).T

    def measured(column: Array, decimals: int) -> Array:
        return np.where(kept, column, np.float32(np.nan)).round(decimals)

    table = VowelTable(points, {"row": np.arange(1, len(tokens) + 1, dtype=np.int64)})
    columns = table.columns
    for name in ("file", "speaker", "word", "previous", "label", "next"):
        columns[name] = _texts(getattr(token, name) for token in tokens)
    columns |= {"start": start, "end": end, "duration": (end - start).round(6)}
    columns["f0"] = measured(readings[:, reading.PITCH], 1)
    for p, point in enumerate(points):
        columns |= {
            table.name(name, point): measured(values[:, q, p], 1) for q, name in enumerate(QUANTITIES)
        }
    columns["confidence"] = measured(readings[:, reading.CONFIDENCE], 3)

    missing = np.isnan(values[:, 1:4]).sum(axis=(1, 2)) > 0
    doubts: dict[str, Array] = {
        "missing formant": missing,
        "low confidence": (columns["confidence"] < LEAST_CONFIDENCE) & ~missing,
        "formant jump": readings[:, reading.FORMANT_JUMP] > _FORMANT_JUMP,
        "no pitch": np.isnan(columns["f0"]),
        "pitch jump": readings[:, reading.PITCH_JUMP] > _PITCH_JUMP,
        "outlier": _outliers(table),
        "clipped": readings[:, reading.CLIPPED] >= _CLIPPED_SHARE,
        "overlap": np.array([token.overlapped for token in tokens]),
        "several vowels": readings[:, reading.SYLLABLES] > 1,
    }
    columns["flag"] = _texts(
        "; ".join(doubt for doubt, rows in doubts.items() if rows[k] and kept[k]) for k in range(len(tokens))
    )
    columns["skipped"] = skipped
    if any(token.channel for token in tokens):
        columns["channel"] = np.array([token.channel for token in tokens], np.int64)
    for name in dict.fromkeys(name for token in tokens for name in token.columns):
        if name not in ("speaker", "word", "previous", "label", "next"):
            # A manifest may be an earlier table, whose figures must not pass for new ones.
            own = f"corpus_{name}" if name in columns else name
            columns[own] = _texts(token.columns.get(name, "") for token in tokens)
    return table
