"""Takes the readings of a whole corpus, on any workers, picking up where an interrupted run left off."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sonant.graphs import Graph
from sonant.graphs.model import pack
from sonant.lab.measure.readings import QUANTITIES, VALUES, read_clips
from sonant.lab.measure.tokens import Token
from sonant.nodes.sources.files import Clip
from sonant.protocol import Array, Data, ItemEnd, Message, Span
from sonant.runtime.journal import Journal, clip_keys
from sonant.runtime.report import Progress, no_progress
from sonant.runtime.workers import Workers

_LARGEST_SHARE = 32
_LEAST_SHARES = 64


def read_tokens(
    graph: Graph,
    tokens: Sequence[Token],
    points: Sequence[float],
    workers: Workers,
    journal: Journal | None = None,
    progress: Progress = no_progress,
) -> tuple[Array, dict[str, ItemEnd]]:
    """A reading for each token, and how each recording ended, by path."""
    places: dict[str, list[int]] = defaultdict(list)
    for place, token in enumerate(tokens):
        places[token.path].append(place)
    clips = [
        Clip(path, path, spans=tuple(Span(tokens[k].start, tokens[k].end) for k in found))
        for path, found in places.items()
    ]
    keys = {clip: f"{key} {points}" for clip, key in zip(clips, clip_keys(graph, clips), strict=True)}
    readings = np.empty((len(tokens), VALUES + len(QUANTITIES) * len(points)), np.float32)
    ends: dict[str, ItemEnd] = {}

    def take(clip: Clip, messages: Sequence[Message]) -> None:
        for message in messages:
            if isinstance(message, Data):
                readings[places[clip.path]] = message.block
            elif isinstance(message, ItemEnd):
                ends[clip.path] = message
        progress("Recordings", len(ends), len(clips))

    for clip in clips:
        if journal and keys[clip] in journal.finished:
            take(clip, list(journal.replay(keys[clip])))
    waiting = [clip for clip in clips if clip.path not in ends]
    size = min(_LARGEST_SHARE, 1 + len(waiting) // _LEAST_SHARES)
    shares = [waiting[k : k + size] for k in range(0, len(waiting), size)]
    packed = pack(graph)
    results = workers.map(read_clips, ((packed, share, points) for share in shares))
    for share, result in zip(shares, results, strict=True):
        for clip, messages in zip(share, result, strict=True):
            take(clip, messages)
            if journal and not ends[clip.path].error:
                journal.record(keys[clip], messages, last=True)
    return readings, ends
