"""Everything that measuring a corpus writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sonant.graphs import Graph, check
from sonant.io.atomic import whole_file, writing
from sonant.io.outputs import Outputs
from sonant.io.tables import check_format, open_table
from sonant.lab.measure.methods import describe
from sonant.lab.measure.normalisation import check_methods, normalise_all
from sonant.lab.measure.table import VowelTable
from sonant.lab.measure.tokens import Token
from sonant.protocol import SonantError
from sonant.runtime.report import Progress

_BATCH_ROWS = 4096


@dataclass(frozen=True)
class Products:
    table: Path
    normalisations: Sequence[str] = ()
    chart: Path | None = None
    spectrograms: Path | None = None
    rows: Sequence[int] = ()
    """The rows to draw, counted from 1. The flagged ones by default."""
    methods: Path | None = None
    command: str = ""

    def check(self, tokens: Sequence[Token], outputs: Outputs) -> None:
        """Refuse, before any work, what cannot be done."""
        check_format(self.table)
        check_methods(self.normalisations, tokens)
        if self.chart and self.chart.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise SonantError(f"{self.chart}: a chart is a .png, .svg or .pdf file.")
        if self.rows and not self.spectrograms:
            raise SonantError("--row needs --spectrograms, the folder to draw in.")
        if not all(1 <= row <= len(tokens) for row in self.rows):
            raise SonantError(f"--row must be from 1 to {len(tokens)}, the number of vowels.")
        if self.spectrograms and self.spectrograms.is_file():
            raise SonantError(f"{self.spectrograms}: it is a file, and --spectrograms takes a folder.")
        files = [path for path in (self.table, self.chart, self.methods) if path]
        if len({path.resolve() for path in files}) < len(files):
            raise SonantError("the table, --chart and --methods each need a file of their own.")
        for path in files:
            outputs.claim(path)

    def write(
        self, graph: Graph, table: VowelTable, tokens: Sequence[Token], outputs: Outputs, progress: Progress
    ) -> list[str]:
        """Normalise the table and write it all. Returns anything that the user should be told."""
        notes = normalise_all(table, self.normalisations)
        with open_table(self.table, table.kinds(), for_excel=True) as write:
            for first in range(0, len(tokens), _BATCH_ROWS):
                write({name: column[first : first + _BATCH_ROWS] for name, column in table.columns.items()})
        if self.methods:
            with whole_file(self.methods) as partial:
                text = describe(table, graph, self.normalisations, self.command)
                partial.write_text(text, encoding="utf-8", errors="replace")
        if self.chart:
            from sonant.lab.measure.pictures import draw_charts

            if len(paths := draw_charts(table, self.chart, outputs, *self.normalisations[:1])) > 1:
                notes.append(f"The speakers fill {len(paths)} charts, {paths[0]} to {paths[-1]}.")
        if self.spectrograms:
            from sonant.lab.measure.pictures import draw_spectrograms

            with writing(self.spectrograms):
                self.spectrograms.mkdir(parents=True, exist_ok=True)
            rows = [row - 1 for row in self.rows or table["row"][table["flag"] != ""]]
            drawn = draw_spectrograms(check(graph), table, tokens, rows, self.spectrograms, outputs, progress)
            notes.append(f"{drawn} spectrogram(s) are in {self.spectrograms}.")
        return notes
