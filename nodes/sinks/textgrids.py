"""Decisions as TextGrids, one for each recording."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from sonant.nodes.sinks.atomic import whole_file

PLACEHOLDER = "{name}"

Interval = tuple[float, float, str]

_TOUCHING_S = 0.001


def textgrid_path(pattern: Path, recording: str) -> Path:
    """Where a recording's TextGrid goes: the pattern, with `{name}` as its file name less the extension."""
    return pattern.with_name(pattern.name.replace(PLACEHOLDER, PurePosixPath(recording).stem))


class TextGrids:
    """Gathers each recording's intervals. A manifest may come back to a recording, so all wait for the end."""

    def __init__(self) -> None:
        self.intervals: dict[str, list[Interval]] = defaultdict(list)
        self.seconds: dict[str, float] = {}

    def reach(self, recording: str, seconds: float) -> None:
        self.seconds[recording] = max(seconds, self.seconds.get(recording, 0))


@contextmanager
def open_textgrids(pattern: Path, tier: str, token: str) -> Iterator[TextGrids]:
    yield (grids := TextGrids())
    for recording, seconds in grids.seconds.items():
        with whole_file(textgrid_path(pattern, recording), token) as partial:
            write_textgrid(partial, tier, grids.intervals[recording], seconds)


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
