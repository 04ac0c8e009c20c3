"""What `train`, `evaluate` and `study` share."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sonant.cli.console import print_table
from sonant.corpus import Recording
from sonant.corpus.layouts import MANIFEST_NAME
from sonant.lab.summary import Table
from sonant.nodes.sinks.atomic import check_output


def guard_output(output: Path | None, recordings: Iterable[Recording], *named: str | Path) -> None:
    """Refuse an output that cannot be written, or that is one of the command's inputs."""
    if output is not None:
        files = [file for recording in recordings for file in recording.files]
        check_output(output, [*named, *(Path(name) / MANIFEST_NAME for name in named), *files])


def print_tables(tables: Sequence[Table]) -> None:
    for table in tables:
        if not table.detail:
            print_table(table.title, table.header, table.rows)
            print(*table.notes, "", sep="\n")


def print_json(result: Any) -> None:
    print(json.dumps(result, ensure_ascii=False, indent=2))
