"""The work of `sonant run`: refusing what cannot be done, then running with progress and Ctrl-C."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import typer

from sonant.cli.console import complain, list_problems, progress_bars
from sonant.cli.displays import displayed
from sonant.corpus import Recording
from sonant.nodes.sinks.atomic import check_output
from sonant.nodes.sinks.logbook import check_destination, safety_path
from sonant.nodes.sources.files import AudioFile
from sonant.nodes.sources.playback import Feed
from sonant.protocol import SonantError
from sonant.runtime.job import Job
from sonant.runtime.launch import launch
from sonant.runtime.report import Progress, Report
from sonant.runtime.workers import Workers

INTERRUPTED = 130


def check_run(job: Job, workers: Workers, recordings: Sequence[Recording], named: Sequence[str]) -> None:
    feed = job.feed
    synthesised = hasattr(job.plan.source.node, "sound")
    if synthesised and (feed.microphone or feed.clips):
        raise SonantError(f"{job.plan.graph.origin}: it makes its own sound, so it takes no input or --mic.")
    if not synthesised and feed.microphone == bool(feed.clips):
        raise SonantError("give either recordings, folders or manifests to read, or --mic.")
    if not feed.microphone and (feed.device or feed.save_audio):
        raise SonantError("--device and --save-audio need --mic.")
    if not feed.duration > 0:
        raise SonantError("--duration must be a number of seconds above zero.")
    if workers.parallel and (feed.live or job.tapped or synthesised or feed.duration < float("inf")):
        raise SonantError(
            "--jobs and --cluster share out whole recordings, so they cannot be live, watched or timed."
        )
    inputs = [*named, *(file for each in recordings for file in each.files)]
    names = [each.clip.name for each in recordings] or ["microphone"]
    check_destination(job.destination, job.plan.log.spec, names, inputs)
    if feed.save_audio:
        tape = Path(feed.save_audio)
        check_output(tape, inputs)
        if tape.suffix.lower() != ".wav":
            raise SonantError(f"{tape}: --save-audio writes WAV, so the name must end in .wav.")
        if tape.exists():
            raise SonantError(f"{tape}: it exists, and a recording cannot be made again. Choose a new name.")


def carry_out(job: Job, workers: Workers, *, inline: bool, port: int | None = None) -> None:
    feed, file = job.feed, job.destination.file
    try:
        with (
            _stopping_on_signal(job.stop),
            displayed(job, port) as shown,
            progress_bars(shown=not feed.live and (file is not None or not sys.stdout.isatty())) as progress,
        ):
            report = launch(
                replace(shown, progress=_progress(feed, progress)), inline=inline, workers=workers
            )
    except SonantError as error:
        if file and (copy := safety_path(file, job.destination.token)).exists():
            raise SonantError(f"{error} The rows so far are in {copy}.") from error
        raise
    _sum_up(job, report)


def _sum_up(job: Job, report: Report) -> None:
    if report.resumed:
        complain(f"Resumed: {report.resumed} of {len(job.feed.clips)} recordings were already done.")
    if report.gaps:
        complain(
            f"Warning: the graph fell behind and lost {report.lost_s:.2f} s of sound in {report.gaps} gap(s)."
        )
    unfinished = report.stopped or report.items < len(job.feed.clips)
    if job.stop.is_set() and unfinished and not job.feed.live:
        with suppress(typer.Exit):
            list_problems(report.problems)
        resumable = job.destination.file and len(job.feed.clips) > 1
        complain(
            "Stopped early: the output holds the rows so far."
            + " The same command resumes." * bool(resumable)
        )
        raise typer.Exit(INTERRUPTED)
    list_problems(report.problems)


def _progress(feed: Feed, show: Progress) -> Callable[[int, float], None]:
    """Progress in recordings, or for a single one in seconds."""
    if len(feed.clips) != 1:
        return lambda items, _: show("Recordings", items, len(feed.clips))
    clip, total = feed.clips[0][1], 1.0
    with suppress(SonantError), AudioFile(clip.path) as file:
        total = min(min(file.seconds, clip.end) - clip.start, feed.duration)
    return lambda _, seconds: show("Recording", seconds, total)


@contextmanager
def _stopping_on_signal(stop: threading.Event) -> Iterator[None]:
    """The first Ctrl-C, or request to terminate, drains the graph. The second abandons it."""

    def handle(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    previous = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
