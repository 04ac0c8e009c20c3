"""Time-aligned labels: TextGrids, TIMIT's `.phn` and `.wrd`, and `.lab`."""

import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from sonant.corpus.manifest import read_text
from sonant.corpus.recording import tidy
from sonant.corpus.textgrid import interval_tiers
from sonant.nodes.sources.files import AudioFile
from sonant.protocol import SonantError, suggest

SUFFIXES = (".textgrid", ".phn", ".lab", ".wrd")

_PHONE_TIERS = ("phones", "phone", "phonemes", "phoneme", "segments", "segment", "vowels", "vowel", "mau")
_HTK_UNITS_A_SECOND = 10**7


class Interval(NamedTuple):
    start: float
    end: float
    label: str


Tiers = Mapping[str, list[Interval]]


def read_tiers(audio: Path, annotations: list[Path]) -> Tiers:
    """The labelled intervals of every interval tier, in order.

    `.phn` and `.lab` give the tier `phones`, and `.wrd` gives `words`. A repeated name gets `_2`, `_3`, ….
    """
    tiers: dict[str, list[Interval]] = {}
    for path in annotations:
        kind = path.suffix.lower()
        if kind == ".textgrid":
            return _read_textgrid(path)
        if kind == ".lab":
            tiers.setdefault("phones", _read_lab(path))
        else:
            with AudioFile(audio) as file:
                tiers["phones" if kind == ".phn" else "words"] = _read_columns(path, file.rate)
    return tiers


def choose_tier(tiers: Tiers, name: str | None) -> str:
    """The tier of that name, or without one the only tier or the phone tier."""
    if name is None and len(tiers) == 1:
        return next(iter(tiers))
    if name is not None and tidy(name) in tiers:
        return tidy(name)
    wanted = _PHONE_TIERS if name is None else (tidy(name).casefold(),)
    if len(found := [tier for tier in tiers if tier.casefold() in wanted]) == 1:
        return found[0]
    if name is None:
        raise SonantError(f"its annotation has the interval tiers {list(tiers)}. Choose one with --tier.")
    raise SonantError(f"its annotation has no interval tier '{name}'. {suggest(name, tiers)}")


def _read_textgrid(path: Path) -> Tiers:
    tiers: dict[str, list[Interval]] = {}
    try:
        for name, entries in interval_tiers(path.read_bytes()):
            names = (tidy(name) + f"_{number}" * (number > 1) for number in itertools.count(1))
            intervals = (Interval(max(0.0, start), end, tidy(label)) for start, end, label in entries)
            tiers[next(each for each in names if each not in tiers)] = sorted(
                each for each in intervals if each.label and each.start < each.end < math.inf
            )
    except OSError as error:
        raise SonantError(f"{path.name}: {error.strerror}.") from error
    except SonantError as error:
        raise SonantError(f"{path.name}: {error}") from error
    return tiers


def _read_lab(path: Path) -> list[Interval]:
    intervals = _read_columns(path, 1)
    # HTK counts in whole units of 100 ns; no recording lasts 100,000 seconds.
    if intervals and intervals[-1].end >= 10**5 and all(each.end.is_integer() for each in intervals):
        return _read_columns(path, _HTK_UNITS_A_SECOND)
    return intervals


def _read_columns(path: Path, units_a_second: int) -> list[Interval]:
    intervals = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (fields := line.split(maxsplit=2)):
            continue
        try:
            start, end = (float(field.replace(",", ".")) / units_a_second for field in fields[:2])
        except ValueError:
            start = end = math.nan
        if not 0 <= start <= end < math.inf:
            raise SonantError(
                f"{path.name}, line {number}: expected 'start end label', but found {line[:60]!r}."
            )
        if len(fields) == 3 and start < end:
            intervals.append(Interval(start, end, tidy(fields[2])))
    return sorted(intervals)
