"""A vowel chart for each speaker, and a spectrogram with tracks for a row."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view

from sonant.graphs import Plan
from sonant.io.atomic import whole_file
from sonant.io.audio import AudioFile
from sonant.io.outputs import Outputs
from sonant.lab import charts
from sonant.lab.measure.readings import QUANTITIES, Tracks, track
from sonant.lab.measure.table import LEAST_CONFIDENCE, VowelTable, groups
from sonant.lab.measure.tokens import Token
from sonant.nodes.dsp.resampling import resample
from sonant.runtime.report import Progress

_PANELS = 12
_RATE = 12_000
_MARGIN_S = 0.08
_COLOURS = ("#0072b2", "#e41a1c", "#ff9500", "#00a878", "#b04fd6")


def _save(figure: Figure, path: Path, outputs: Outputs) -> None:
    with whole_file(outputs.claim(path, lock=False)) as partial:
        figure.savefig(partial, dpi=110)


@contextmanager
def _any_script() -> Iterator[None]:
    """A label that the font lacks is drawn as boxes, which needs no warning as well."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def draw_charts(table: VowelTable, path: Path, outputs: Outputs, method: str | None = None) -> list[Path]:
    """A panel for each speaker, twelve to a chart. Later charts take the name with `-2`, `-3` and so on."""
    f1, f2 = (table[table.name(name) + (f"_{method}" if method else "")] for name in ("f1", "f2"))
    marks = list(map(charts.Mark, table["label"], f1, f2, table["flag"] != ""))
    panels = [(table["speaker"][rows[0]], [marks[row] for row in rows]) for rows in groups(table["speaker"])]
    title, unit = f"Vowels at {table.middle:g}% of their length", method.title() if method else "Hz"
    paths: list[Path] = []
    with _any_script():
        for first in range(0, len(panels), _PANELS):
            paths.append(path.with_stem(f"{path.stem}-{len(paths) + 1}") if paths else path)
            _save(
                charts.vowel_chart(dict(panels[first : first + _PANELS]), title=title, unit=unit),
                paths[-1],
                outputs,
            )
    return paths


def _spectrogram(table: VowelTable, row: int, token: Token, tracks: Tracks) -> Figure:
    start, end = table["start"][row], table["end"][row]
    first, last = max(0, start - _MARGIN_S), min(tracks.end.seconds, end + _MARGIN_S)
    with AudioFile(token.path, token.channel) as file:
        samples = resample(file.read(first, last), file.rate, _RATE)
    # A window of about one and a half cycles shows formants, where a longer one would show harmonics.
    window = round(_RATE * np.clip(1.5 / np.nan_to_num(table["f0"][row], nan=200), 0.004, 0.009))
    padded = np.pad(np.diff(samples, prepend=samples[:1]), window)[window // 2 :]
    frames = sliding_window_view(padded, window)[: len(samples) : max(6, len(samples) // 1000)]
    level = 20 * np.log10(np.abs(np.fft.rfft(frames * np.hanning(window), 512)) + 1e-9)

    figure = Figure((8, 4.8))
    axes = figure.add_axes((0.09, 0.11, 0.8, 0.77))
    extent = (first, last, 0, _RATE / 2)
    axes.imshow(level.T, "Greys", origin="lower", aspect="auto", extent=extent, vmin=level.max() - 55)
    rows = tracks.rows(first, last)
    times = np.arange(len(tracks.values))[rows] * tracks.hop_s
    doubtful = tracks.confidence[rows] < LEAST_CONFIDENCE
    points = start + np.array(table.points) / 100 * (end - start)
    for k, (name, colour) in enumerate(zip(QUANTITIES, _COLOURS, strict=True)):
        values = tracks.values[rows, k]
        axes.plot(times, np.where(doubtful[:, k], np.nan, values), ".", color=colour, label=name.upper())
        axes.plot(times, np.where(doubtful[:, k], values, np.nan), "x", color=colour, markersize=4)
        taken = [table[table.name(name, point)][row] for point in table.points]
        axes.plot(points, taken, "o", color=colour, markersize=10, fillstyle="none")
    for edge in (start, end):
        axes.axvline(edge, color="black", linestyle="--", linewidth=1)
    axes.set(xlim=extent[:2], ylim=extent[2:], xlabel="Time (s)", ylabel="Frequency (Hz)")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handletextpad=0)
    word = f" in “{table['word'][row]}”" if table["word"][row] else ""
    note = table["flag"][row] or table["skipped"][row]
    title = f"Row {row + 1}: {table['label'][row]}{word}, {Path(token.path).name}\n{note}"
    axes.set_title(title.strip(), parse_math=False)
    return figure


def draw_spectrograms(
    plan: Plan,
    table: VowelTable,
    tokens: Sequence[Token],
    rows: Sequence[int],
    folder: Path,
    outputs: Outputs,
    progress: Progress,
) -> int:
    """Draw each of these rows that has sound, as `ROW-FILE.png`. Returns how many were drawn."""
    drawn = 0
    for group in groups((tokens[row].path, tokens[row].channel) for row in rows):
        token = tokens[rows[group[0]]]
        tracks, stem = (
            track(plan, token.path, token.channel),
            re.sub(r"[^\w.-]", "_", Path(token.path).stem)[:50],
        )
        for row in (rows[place] for place in group):
            if table["start"][row] < tracks.end.seconds:
                with _any_script():
                    _save(
                        _spectrogram(table, row, token, tracks), folder / f"{row + 1:05d}-{stem}.png", outputs
                    )
                progress("Spectrograms", drawn := drawn + 1, len(rows))
    return drawn
