"""Runs a graph in this process: an array or a path in, arrays out."""

import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sonant.corpus import read_inputs
from sonant.graphs import Plan, check, load
from sonant.graphs.library import GraphLike
from sonant.nodes.sinks.rows import Rows
from sonant.nodes.sources.files import mono
from sonant.nodes.sources.playback import Feed, Player
from sonant.protocol import Array, Item, Message, SonantError
from sonant.runtime.pipeline import Pipeline
from sonant.runtime.report import Report

_MAX_CHANNELS = 32


def run(
    graph: GraphLike,
    audio: str | Path | Array | None = None,
    *,
    rate: int | None = None,
    tier: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Array]:
    """Run a graph or model and return its log, one array a column, ready for `pandas.DataFrame`.

    `audio` is a file, a folder, a manifest, or samples at `rate`, shaped (samples,) or (samples, channels).
    `settings` are keyed "node.parameter". A recording that fails among others gives a warning.
    """
    plan = check(load(graph, settings))
    plan.require_trained()
    rows, report = Rows(plan.log.spec), Report()
    pipeline = Pipeline(plan, [plan.log.name])
    for packet in _packets(plan, audio, rate, tier):
        for message in pipeline.push(packet)[plan.log.name]:
            rows.add(message)
            report.count(rows.item, message)
    report.require_some()
    for problem in report.problems:
        warnings.warn(str(problem), stacklevel=2)
    return {name: np.asarray(column, rows.columns[name]) for name, column in rows.take().items()}


def _packets(plan: Plan, audio: Any, rate: int | None, tier: str | None) -> Iterator[list[Message]]:
    source = plan.source.node
    if hasattr(source, "sound") and audio is not None:
        raise SonantError(f"{plan.graph.origin}: it makes its own sound, so it takes no audio.")
    if isinstance(audio, str | Path):
        clips = tuple(enumerate(recording.clip for recording in read_inputs([audio], tier)))
        return Player(source, Feed(clips, needs=plan.needs)).packets()
    player = Player(source, Feed(needs=plan.needs))
    if audio is None:
        if not hasattr(source, "sound"):
            raise SonantError("give a path, or an array and its rate, to listen to.")
        return player.packets()
    if rate is None:
        raise SonantError("an array needs its sample rate, such as rate=16000.")
    samples = _as_mono(np.asarray(audio), getattr(source, "channel", 0))
    return ([message] for message in player.array(samples, rate, Item(source_rate=rate)))


def _as_mono(samples: Array, channel: int) -> Array:
    if samples.dtype.kind not in "if" or samples.ndim not in (1, 2):
        raise SonantError(f"samples must be floats or signed integers, not {samples.ndim}-D {samples.dtype}.")
    if samples.dtype.kind == "i":
        samples = samples.astype(np.float32) / -float(np.iinfo(samples.dtype).min)
    if samples.ndim == 2 and not 1 <= samples.shape[1] <= _MAX_CHANNELS:
        raise SonantError(f"samples of shape {samples.shape} are not (samples, channels). Transpose them.")
    return samples if samples.ndim == 1 else mono(samples.astype(np.float32, copy=False), channel)
