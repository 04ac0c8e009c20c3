"""Takes the readings of a whole corpus, on any workers, picking up where an interrupted run left off."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from sonant.graphs import Graph, check
from sonant.io.audio import Clip
from sonant.lab.measure.readings import QUANTITIES, VALUES, read_clips
from sonant.lab.measure.tokens import Token
from sonant.protocol import Array, Data, ItemEnd, Message, Source, Span
from sonant.runtime.journal import Journal, clip_keys
from sonant.runtime.pool import Workers
from sonant.runtime.report import Problem, Progress, no_progress


def read_tokens(
    graph: Graph,
    tokens: Sequence[Token],
    points: Sequence[float],
    workers: Workers,
    journal: Journal | None = None,
    progress: Progress = no_progress,
) -> tuple[Array, dict[str, ItemEnd]]:
    """A reading for each token, and how each recording ended, by path."""
    places: dict[tuple[str, int], list[int]] = defaultdict(list)
    for place, token in enumerate(tokens):
        places[token.path, token.channel].append(place)
    clips = [
        Clip(path, path, spans=tuple(Span(tokens[k].start, tokens[k].end) for k in found), channel=channel)
        for (path, channel), found in places.items()
    ]
    files = len({clip.path for clip in clips})
    keys = {clip: f"{key} {points}" for clip, key in zip(clips, clip_keys(graph, clips), strict=True)}
    readings = np.empty((len(tokens), VALUES + len(QUANTITIES) * len(points)), np.float32)
    ends: dict[str, ItemEnd] = {}

    def take(clip: Clip, messages: Sequence[Message]) -> None:
        for message in messages:
            if isinstance(message, Data):
                readings[places[clip.path, clip.channel]] = message.block
            elif isinstance(message, ItemEnd):
                ends[clip.path] = message
        progress("Recordings", len(ends), files)

    waiting = []
    for clip in clips:
        if journal and keys[clip] in journal.finished:
            take(clip, list(journal.replay(keys[clip])))
        else:
            waiting.append(clip)
    for share, result in workers.share_out(read_clips, graph, waiting, lambda clip: clip, points):
        for clip, messages in zip(share, result, strict=True):
            take(clip, messages)
            if journal and not ends[clip.path].error:
                journal.record(keys[clip], messages, last=True)
    return readings, ends


def channel_of(graph: Graph) -> int:
    """The channel that the user has chosen for everyone, or 0."""
    return cast(Source, check(graph).source.node).channel


def reading_problems(tokens: Sequence[Token], ends: Mapping[str, ItemEnd]) -> list[Problem]:
    by_file = {token.file: ends[token.path] for token in tokens}
    return [
        Problem(file, why, bool(end.error))
        for file, end in by_file.items()
        if (why := end.error or end.warning)
    ]
