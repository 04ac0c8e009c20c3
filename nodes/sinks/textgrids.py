"""Decisions as TextGrids, one for each recording."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from sonant.nodes.sinks.atomic import whole_file
from sonant.nodes.sinks.rows import Batch
from sonant.nodes.sinks.tables import Write

PLACEHOLDER = "{name}"

Interval = tuple[float, float, str]

_TOUCHING_S = 0.001


def textgrid_path(pattern: Path, recording: str) -> Path:
    """Where a recording's TextGrid goes: the pattern, with `{name}` as its file name less the extension."""
    return pattern.with_name(pattern.name.replace(PLACEHOLDER, PurePosixPath(recording).stem))


@contextmanager
def open_textgrids(pattern: Path, tier: str, seconds: Mapping[str, float], token: str) -> Iterator[Write]:
    """On leaving, write one for each recording that `seconds` then gives a length.

    A manifest may come back to a recording, so they all wait for the end.
    """
    intervals: dict[str, list[Interval]] = defaultdict(list)

    def write(batch: Batch) -> None:
        for name, start, end, label in zip(
            batch["file"], batch["start"], batch["end"], batch["label"], strict=True
        ):
            intervals[name].append((float(start), float(end), sys.intern(label)))

    yield write
    for recording, length in seconds.items():
        with whole_file(textgrid_path(pattern, recording), token) as partial:
            write_textgrid(partial, tier, intervals.pop(recording, []), length)


def write_textgrid(path: Path, tier: str, intervals: list[Interval], seconds: float) -> None:
    """A tier's intervals cannot overlap, so any that do go on a further tier."""
    from praatio import textgrid

    layers: list[list[Interval]] = [[]]
    for start, end, label in sorted(intervals):
        start, end = round(start, 4), round(min(end, seconds), 4)
        layer = next((each for each in layers if not each or each[-1][1] <= start + _TOUCHING_S), None)
        if layer is None:
            layers.append(layer := [])
        if (start := max(start, layer[-1][1]) if layer else start) < end:
            layer.append((start, end, label))
    grid = textgrid.Textgrid()
    for number, layer in enumerate(layers, 1):
        name = tier if number == 1 else f"{tier}_{number}"
        grid.addTier(textgrid.IntervalTier(name, layer, 0, max(round(seconds, 4), _TOUCHING_S)))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)
