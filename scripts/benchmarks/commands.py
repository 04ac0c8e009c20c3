"""Whole commands, start-up included."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil
import soundfile

from scripts import CORPORA
from scripts.benchmarks.timing import RATE, Row, children_clock, medians, speech, write_speech

SONANT = [sys.executable, "-P", "-m", "sonant"]


def _command(*arguments: object, env: dict[str, str] | None = None) -> Callable[[], object]:
    return lambda: subprocess.run(list(map(str, arguments)), check=True, capture_output=True, env=env)


def _features(source: Path, output: Path, *options: object) -> Callable[[], object]:
    return _command(*SONANT, "run", "features", source, "-o", output, *options)


def formant_tables(scratch: Path) -> Iterator[Row]:
    yield "`sonant run formants` to CSV", "Sonant", "A Praat script", "Ratio"
    for name, sound, clock, runs in [
        ("One sentence", CORPORA / "arctic-slt/arctic_a0001.flac", time.perf_counter, 9),
        ("20 minutes, by processor time", write_speech(scratch / "long.wav", 20), children_clock, 3),
    ]:
        ours = _command(*SONANT, "run", "formants", sound, "-o", scratch / "ours.csv")
        praat = _command(
            sys.executable, Path(__file__).with_name("praat_formants.py"), sound, scratch / "p.csv"
        )
        mine, theirs = medians(ours, praat, runs=runs, clock=clock)
        yield name, f"{mine:.2f} s", f"{theirs:.2f} s", f"{theirs / mine:.2f}"


def whole_commands(scratch: Path) -> Iterator[Row]:
    short, hour = write_speech(scratch / "short.wav", 10), write_speech(scratch / "hour.wav", 60)
    fsdd, out = CORPORA / "fsdd/recordings", scratch / "out.npz"
    glued = _command(sys.executable, Path(__file__).with_name("glued.py"), short, scratch / "glued.npz")
    _features(next(fsdd.iterdir()), out)()
    yield "`sonant run features` on", "Time", "Against", "Ratio"
    for name, ours, other, theirs in [
        ("10 minutes", _features(short, out), "Praat, librosa and gammatone", glued),
        ("An hour", _features(hour, out), "`--inline`", _features(hour, out, "--inline")),
        ("FSDD's 3,000 files", _features(fsdd, out), "`--inline`", _features(fsdd, out, "--inline")),
    ]:
        mine, others = medians(ours, theirs, runs=3)
        yield name, f"{mine:.1f} s", f"{other} {others:.1f} s", f"{others / mine:.2f}"


def start_up(scratch: Path) -> Iterator[Row]:
    soundfile.write(sound := scratch / "a.wav", speech(2), 3 * RATE)
    yield "What", "Time"
    yield "`sonant --help`", f"{medians(_command(*SONANT, '--help'))[0]:.2f} s"
    for graph in ("pitch", "formants", "features"):
        _command(*SONANT, "run", graph, sound)()
        waits = sorted(_first_row(graph, sound) for _ in range(5))
        yield f"First live row of `{graph}`, from 48 kHz", f"{waits[2]:.2f} s"
    for graph in ("features", "vowels"):
        fresh = os.environ | {"NUMBA_CACHE_DIR": str(scratch / graph)}
        (first,) = medians(_command(*SONANT, "run", graph, sound, env=fresh), runs=1)
        yield f"First ever run of `{graph}`, which compiles", f"{first:.1f} s"


def _first_row(graph: str, sound: Path) -> float:
    began = time.perf_counter()
    with subprocess.Popen(
        [*SONANT, "run", graph, sound, "--realtime", "-o", "-"], stdout=subprocess.PIPE
    ) as run:
        assert run.stdout and run.stdout.readline()
        waited = time.perf_counter() - began
        run.stdout.read()
    return waited


def scaling(scratch: Path) -> Iterator[Row]:
    hour, day = write_speech(scratch / "hour.wav", 60), write_speech(scratch / "day.wav", 600)
    rows = [str(path.resolve()) for path in sorted((CORPORA / "fsdd/recordings").iterdir())]
    for name, listed in (("few", rows[::10]), ("many", rows)):
        (scratch / f"{name}.csv").write_text("\n".join(["path", *listed]), encoding="utf-8")
    yield "`sonant run features` on", "Time", "Largest process"
    for name, source, suffix in [
        *((f"1 hour, to {suffix}", hour, suffix) for suffix in ("npz", "csv", "parquet")),
        ("10 hours, to npz", day, "npz"),
        ("300 files, to npz", scratch / "few.csv", "npz"),
        ("3,000 files, to npz", scratch / "many.csv", "npz"),
    ]:
        seconds, peak = _watched(
            [*SONANT, "run", "features", str(source), "-o", str(scratch / f"out.{suffix}")]
        )
        yield name, f"{seconds:.1f} s", f"{peak / 1e6:.0f} MB"


def _watched(command: list[str]) -> tuple[float, int]:
    """Seconds taken, and the most memory that any one process was seen to hold."""
    began, peak = time.perf_counter(), 0
    with psutil.Popen(command) as run:
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, *(each.memory_info().rss for each in [run, *run.children()]))
            time.sleep(0.1)
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, command)
    return time.perf_counter() - began, peak
