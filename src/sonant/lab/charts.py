"""The phonetician's vowel chart: F2 falling to the right and F1 rising downward, as the tongue moves."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

_MOST_COLUMNS = 3
_LETTERS_UP_TO = 36
"""A panel with more tokens than this shows dots, and a letter at each vowel's median."""


class Mark(NamedTuple):
    """One vowel on the chart."""

    label: str
    f1: float
    f2: float
    flagged: bool = False
    """Drawn in a red ring."""


def vowel_chart(panels: Mapping[str, Sequence[Mark]], *, title: str = "", unit: str = "Hz") -> Figure:
    """A panel for each name, on shared axes that are logarithmic if the unit is Hz. Needs no display."""
    columns = max(1, min(_MOST_COLUMNS, len(panels)))
    rows = max(1, -(-len(panels) // columns))
    figure = Figure(figsize=(4.2 * columns + 0.6, 4 * rows + 0.4), dpi=110, layout="constrained")
    grid = list(figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).flat)
    labels = sorted({token.label for tokens in panels.values() for token in tokens})
    palette = [*colormaps["tab10"](range(10)), *colormaps["tab20b"](range(0, 20, 2))]
    colours = {label: palette[place % len(palette)] for place, label in enumerate(labels)}
    for axes, (name, tokens) in zip(grid, panels.items(), strict=False):
        axes.set_title(name, parse_math=False)
        axes.grid(alpha=0.25)
        axes.margins(0.08)
        measured = [token for token in tokens if np.isfinite([token.f1, token.f2]).all()]
        _draw(axes, measured, colours)
    for axes in grid[max(1, len(panels)) :]:
        axes.set_visible(False)
    if unit == "Hz" and grid[0].dataLim.xmin > 0:
        grid[0].set(xscale="log", yscale="log")
        for axis in (grid[0].xaxis, grid[0].yaxis):
            axis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 4, 5, 7)))
            axis.set_major_formatter(ScalarFormatter())
            axis.set_minor_formatter(NullFormatter())
    grid[0].invert_xaxis()
    grid[0].invert_yaxis()
    figure.supxlabel(f"F2 ({unit})", fontsize="medium")
    figure.supylabel(f"F1 ({unit})", fontsize="medium")
    figure.suptitle(title, parse_math=False)
    return figure


def _draw(axes: Axes, tokens: Sequence[Mark], colours: Mapping[str, Sequence[float]]) -> None:
    crowded = len(tokens) > _LETTERS_UP_TO
    for label in sorted({token.label for token in tokens}):
        places = np.array([(token.f2, token.f1) for token in tokens if token.label == label])
        # Text does not stretch the axes, so the dots are there even when they are not to be seen.
        axes.scatter(
            places[:, 0], places[:, 1], s=10, color=colours[label], alpha=0.45 * crowded, linewidths=0
        )
        for f2, f1 in [np.median(places, axis=0)] if crowded else places:
            axes.text(
                f2, f1, label, color=colours[label], size=18, ha="center", va="center", parse_math=False
            )
    if flagged := [(token.f2, token.f1) for token in tokens if token.flagged]:
        across, down = np.transpose(flagged)
        axes.scatter(across, down, s=40 if crowded else 520, facecolors="none", edgecolors="red")
