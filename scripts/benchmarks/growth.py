"""Whether ten times the input costs ten times as much, in processor time with start-up included."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from scripts import CORPORA
from scripts.benchmarks.timing import Row, processor_seconds


def _sentences(folder: Path, copies: int, suffixes: tuple[str, ...]) -> Path:
    """Two TIMIT speakers' sentences, about a minute in all, so many times over."""
    for copy in range(copies):
        for speaker in sorted((CORPORA / "timit-sample").glob("dr*"))[:2]:
            (own := folder / f"{speaker.name}-{copy}").mkdir(parents=True)
            for path in (each for each in speaker.iterdir() if each.suffix in suffixes):
                shutil.copy(path, own)
    return folder


def _vowels(path: Path, count: int) -> Path:
    header, *rows = (CORPORA / "hillenbrand/manifest.csv").read_text(encoding="utf-8").splitlines()
    chosen = sorted(rows, key=lambda row: row.split(",")[2])[:count]
    path.write_text(
        "\n".join([header, *(f"{CORPORA.resolve()}/hillenbrand/{row}" for row in chosen)]), "utf-8"
    )
    return path


def tenfold(scratch: Path) -> Iterator[Row]:
    yield "Command", "Input", "Time", "On ten times as much"
    timed = [_sentences(scratch / f"timed{copies}", copies, (".wav", ".phn", ".wrd")) for copies in (1, 10)]
    spoken = [_sentences(scratch / f"spoken{copies}", copies, (".wav", ".txt")) for copies in (1, 10)]
    takes = [_vowels(scratch / f"takes{count}.csv", count) for count in (120, 1200)]
    for command, size, (small, large), suffix in [
        ("align", "20 sentences", spoken, ""),
        ("measure", "20 sentences", timed, ".csv"),
        ("voice", "20 sentences", spoken, ".csv"),
        ("train vowels", "120 takes", takes, ".sonant"),
    ]:
        # The first run takes any compiling.
        _, *seconds = (
            processor_seconds(
                "-m", "sonant", *command.split(), corpus, "-o", scratch / f"{command}{run}{suffix}"
            )
            for run, corpus in enumerate((small, small, large))
        )
        yield f"`{command}`", size, *(f"{each:.1f} s" for each in seconds)
