"""`sonant run`."""

from pathlib import Path
from typing import Annotated

import typer

from sonant.cli import options


def run(
    graph: options.GraphName,
    inputs: Annotated[
        list[Path] | None, typer.Argument(metavar="[INPUT...]", help="Recordings, folders or manifests.")
    ] = None,
    mic: Annotated[bool, typer.Option("--mic", help="Listen to the microphone until Ctrl-C.")] = False,
    device: Annotated[str | None, typer.Option(metavar="D", help="A name or number from `devices`.")] = None,
    duration: Annotated[
        float | None, typer.Option(metavar="S", help="Stop after S seconds of sound.")
    ] = None,
    realtime: Annotated[bool, typer.Option("--realtime", help="Play files at the pace of speech.")] = False,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help=".csv, .jsonl, .npz, .parquet, .TextGrid, or - for JSON lines.",
        ),
    ] = None,
    settings: options.Settings = None,
    tier: options.Tier = None,
    inline: Annotated[bool, typer.Option("--inline", help="Run every node in this one process.")] = False,
    jobs: options.Jobs = 1,
    cluster: options.Cluster = None,
    web: Annotated[
        int | None,
        typer.Option(
            metavar="PORT", min=0, max=65535, help="Show the live page on this port. Files play in real time."
        ),
    ] = None,
    save_audio: Annotated[
        Path | None, typer.Option(metavar="FILE.wav", help="Keep what the microphone heard.")
    ] = None,
    taps: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Publish every node's stream in this new folder.")
    ] = None,
    plugins: options.Plugins = None,
) -> None:
    """Run a graph or a model on recordings or on the microphone."""
    import math

    from sonant.cli.running import carry_out, check_run
    from sonant.corpus import read_inputs
    from sonant.graphs import check, load
    from sonant.graphs.graph import parse_settings
    from sonant.nodes.sinks.logbook import Destination
    from sonant.nodes.sources.playback import Feed
    from sonant.runtime.job import Job
    from sonant.runtime.workers import Workers

    plan = check(load(graph, parse_settings(settings or ())))
    plan.require_trained()
    recordings = read_inputs(inputs or (), tier)
    feed = Feed(
        clips=tuple(enumerate(recording.clip for recording in recordings)),
        microphone=mic,
        device=device,
        realtime=realtime or (web is not None and not mic),
        duration=math.inf if duration is None else duration,
        save_audio=str(save_audio) if save_audio else None,
    )
    destination = Destination(output, feed.live, tier=plan.log.inputs[0])
    job = Job(plan, feed, destination, tap_folder=taps)
    workers = Workers(jobs, cluster)
    check_run(job, workers, recordings, [graph, *map(str, [*(inputs or ()), *(plugins or ())])])
    carry_out(job, workers, inline=inline, port=web)
