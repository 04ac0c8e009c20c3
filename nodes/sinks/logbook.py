"""Writes the log node's stream where the user asked."""

import secrets
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec

from sonant.nodes.sinks.atomic import check_output, writing
from sonant.nodes.sinks.rows import Batch, Columns, Rows
from sonant.nodes.sinks.tables import (
    LINE_FORMATS,
    Write,
    check_format,
    line_table,
    open_table,
    write_json_lines,
)
from sonant.nodes.sinks.terminal import write_terminal
from sonant.nodes.sinks.textgrids import PLACEHOLDER, TextGrids, open_textgrids, textgrid_path
from sonant.protocol import EventsSpec, ItemEnd, Message, SonantError, Spec

STANDARD_OUTPUT = "-"

_BATCH_ROWS = 4096


class Destination(msgspec.Struct, frozen=True):
    path: str | None = None
    """A file, `-` for JSON lines on standard output, or None for the terminal."""
    live: bool = False
    """Whether rows must be safe on disk as they come, since the sound will not come again."""
    quiet: bool = False
    """Whether something else has the terminal."""
    tier: str = "sonant"
    token: str = msgspec.field(default_factory=lambda: secrets.token_hex(4))
    """Names the unfinished file, so that another process can clear it away."""

    @property
    def file(self) -> Path | None:
        return None if self.path is None or self.path == STANDARD_OUTPUT else Path(self.path)


def check_destination(
    destination: Destination, spec: Spec, names: Sequence[str], inputs: Sequence[str]
) -> None:
    """Refuse, before any work, an output that cannot hold these recordings' results or would lose a file."""
    if (path := destination.file) is None:
        return
    check_format(path, ".TextGrid")
    check_output(path, inputs)
    if path.suffix.lower() != ".textgrid":
        return
    if not isinstance(spec, EventsSpec):
        raise SonantError(f"{path}: a TextGrid holds decisions, but this graph gives a track. Write a .csv.")
    taken: dict[Path, str] = {}
    for name in dict.fromkeys(names):
        if (other := taken.setdefault(target := textgrid_path(path, name), name)) != name:
            remedy = (
                "Run them separately"
                if PLACEHOLDER in path.name
                else f"Use -o 'FOLDER/{PLACEHOLDER}.TextGrid'"
            )
            raise SonantError(f"{target}: one TextGrid cannot hold both {other} and {name}. {remedy}.")
        if PLACEHOLDER in path.name and target.exists():
            raise SonantError(
                f"{target}: it exists, and may be someone's annotation. Write to another folder."
            )


class Logbook:
    def __init__(self, rows: Rows, writers: list[Write], grids: TextGrids | None) -> None:
        self.rows = rows
        self._writers, self._grids = writers, grids

    def add(self, message: Message) -> None:
        self.rows.add(message)
        if self._grids and isinstance(message, ItemEnd) and not message.error:
            self._grids.reach(self.rows.item.name, message.seconds)
        if len(self.rows) >= _BATCH_ROWS:
            self.flush()

    def flush(self) -> None:
        if not len(self.rows):
            return
        batch = self.rows.take()
        for write in self._writers:
            write(batch)
        if self._grids:
            self._add_intervals(self._grids, batch)

    @staticmethod
    def _add_intervals(grids: TextGrids, batch: Batch) -> None:
        for name, start, end, label in zip(
            *(batch[key] for key in ("file", "start", "end", "label")), strict=True
        ):
            grids.intervals[name].append((float(start), float(end), label))


@contextmanager
def open_logbook(spec: Spec, destination: Destination) -> Iterator[Logbook]:
    """A file is finished on leaving. After a failure it is discarded, but live rows stay on disk."""
    rows, path = Rows(spec), destination.file
    writers, grids = [], None
    with ExitStack() as stack:
        if path is None:
            stack.enter_context(writing("standard output"))
            if destination.path == STANDARD_OUTPUT:
                writers.append(write_json_lines(sys.stdout.buffer, rows.columns))
            elif not destination.quiet:
                writers.append(write_terminal(rows.columns))
        elif destination.live and path.suffix.lower() in LINE_FORMATS:
            stack.enter_context(writing(path))
            writers.append(stack.enter_context(line_table(path, rows.columns)))
        else:
            if destination.live:
                writers.append(stack.enter_context(_safety_copy(path, rows.columns, destination.token)))
            if path.suffix.lower() == ".textgrid":
                grids = stack.enter_context(open_textgrids(path, destination.tier, destination.token))
            else:
                writers.append(stack.enter_context(open_table(path, rows.columns, destination.token)))
        yield (logbook := Logbook(rows, writers, grids))
        logbook.flush()


def safety_path(path: Path, token: str) -> Path:
    return path.with_name(f"{path.stem}.unfinished-{token}.csv")


@contextmanager
def _safety_copy(path: Path, columns: Columns, token: str) -> Iterator[Write]:
    """A CSV beside a format that cannot be read until it is closed. It stays only if the run is cut off."""
    with writing(path), line_table(copy := safety_path(path, token), columns) as write:
        yield write
    copy.unlink()
