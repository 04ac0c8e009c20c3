"""A report as one HTML page that needs no script and no other file."""

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

from sonant import __version__
from sonant.io.atomic import whole_file
from sonant.lab.scores import Confusion
from sonant.lab.summary import Table
from sonant.runtime.report import Problem

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430 }
body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.15rem; margin: 2.2rem 0 .4rem }
p { color: #515c6b; margin: .2rem 0 }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin-bottom: .5rem }
th, td { padding: .25rem .8rem; text-align: right; border-bottom: 1px solid #dde2e8; white-space: nowrap }
th:first-child, td:first-child { text-align: left }
summary { cursor: pointer; margin: .3rem 0 }
.plot { font-size: .8rem }
.plot th, .plot td { padding: .3rem .2rem; min-width: 1.6rem; text-align: center; border: 1px solid #f0f2f5 }
"""


def write_page(
    path: Path,
    title: str,
    tables: Sequence[Table],
    confusions: Mapping[str, Confusion],
    problems: Sequence[Problem],
) -> None:
    parts = [
        *map(table_html, tables),
        "<h2>Confusions</h2><p>Rows are what was said; columns are the top guess.</p>",
        *(_plot(name, confusion, shown=len(confusions) == 1) for name, confusion in confusions.items()),
    ]
    write_document(path, title, parts, problems)


def write_document(
    path: Path, title: str, parts: Sequence[str], problems: Sequence[Problem], style: str = ""
) -> None:
    """A page of `parts`, which are HTML, and then the recordings that had problems."""
    lines = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}{style}</style><h1>{escape(title)}</h1>",
        *parts,
    ]
    if problems:
        rows = [[each.file, "left out" if each.failed else "used", each.reason] for each in problems]
        lines.append(table_html(Table("Recordings with problems", ["file", "", "reason"], rows)))
    with whole_file(path) as partial:
        text = "\n".join([*lines, f"<p>Sonant {__version__}</p></html>\n"])
        partial.write_text(text, encoding="utf-8", errors="replace")


def _row(cells: Sequence[str], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def table_html(table: Table) -> str:
    rows = _row(table.header, "th") + "".join(_row(row, "td") for row in table.rows)
    notes = "".join(f"<p>{escape(note)}</p>" for note in table.notes)
    return f"<h2>{escape(table.title)}</h2><div><table>{rows}</table></div>{notes}"


def _plot(name: str, confusion: Confusion, *, shown: bool) -> str:
    rows = [_row(["", *(guess or "(none)" for guess in confusion.guesses)], "th")]
    for truth, counts in zip(confusion.truths, confusion.counts, strict=True):
        cells = "".join(_shaded(count, count / sum(counts)) for count in counts)
        rows.append(f"<tr><th>{escape(truth)}</th>{cells}</tr>")
    plot = f'<div><table class="plot">{"".join(rows)}</table></div>'
    return f"<details{' open' * shown}><summary>{escape(name)}</summary>{plot}</details>"


def _shaded(count: int, share: float) -> str:
    if not count:
        return "<td></td>"
    # The square root lets rare confusions show.
    ink = "#fff" if share > 0.45 else "inherit"
    return f'<td style="background: rgb(0 84 147 / {share**0.5:.2f}); color: {ink}">{count}</td>'
