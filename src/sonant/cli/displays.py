"""Chooses how a live run is shown: on a page, in the terminal, or not at all."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import msgspec

from sonant.cli.console import complain
from sonant.io.logbook import STANDARD_OUTPUT
from sonant.protocol import TrackSpec
from sonant.runtime.job import Job
from sonant.runtime.taps import Watcher


@contextmanager
def displayed(job: Job, port: int | None) -> Iterator[Job]:
    """The job with its display attached."""
    if port is not None:
        from sonant.web.server import serve

        with serve(job.plan, port, microphone=job.feed.microphone) as page:
            complain(f"The live page is at {page.url}")
            # A hundred rows a second would scroll the address away.
            yield _watched(
                job, page.watch, quiet=sys.stdout.isatty() and isinstance(job.plan.log.spec, TrackSpec)
            )
    elif watcher := _terminal_view(job):
        yield _watched(job, watcher, quiet=True)
    else:
        yield job


def _terminal_view(job: Job) -> Watcher | None:
    # A program at the end of a pipe writes to this same terminal, where redrawing would erase its lines.
    if not (job.feed.live and sys.stdout.isatty()) or job.destination.path == STANDARD_OUTPUT:
        return None
    from rich.console import Console

    from sonant.cli.live_view import LiveView

    console = Console(highlight=False)
    if not console.is_terminal or console.is_dumb_terminal:
        return None
    return LiveView(job.plan, console, microphone=job.feed.microphone).watch


def _watched(job: Job, watcher: Watcher, *, quiet: bool) -> Job:
    destination = msgspec.structs.replace(job.destination, quiet=quiet)
    return replace(job, watchers=[*job.watchers, watcher], destination=destination)
