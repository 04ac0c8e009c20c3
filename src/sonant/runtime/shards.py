"""Replays a corpus through many copies of a graph, and logs the results in the corpus's order."""

import io
import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import msgpack

from sonant.graphs import check
from sonant.graphs.model import pack, unpack
from sonant.nodes.sinks.atomic import writing
from sonant.nodes.sources.files import Clip
from sonant.nodes.sources.playback import Feed, Player
from sonant.protocol import StreamEnd, codec
from sonant.runtime.delivery import open_delivery
from sonant.runtime.job import Job
from sonant.runtime.pipeline import Pipeline
from sonant.runtime.report import Report
from sonant.runtime.workers import Workers

_SHARD_BYTES = 4 * 2**20
_SHARD_CLIPS = 64
_LEAST_SHARDS = 16

_Shard = tuple[tuple[int, Clip], ...]


def run_shards(job: Job, workers: Workers) -> Report:
    graph = job.plan.graph
    packed = pack(graph)
    with ExitStack() as stack:
        # Local workers hand results over in files, so a long recording never sits in memory.
        folder = (
            None if workers.cluster else stack.enter_context(tempfile.TemporaryDirectory(prefix="sonant-"))
        )
        stack.enter_context(workers)
        delivery = stack.enter_context(open_delivery(job.plan.log.spec, job.destination, job.resume))
        tasks = ((packed, graph.origin, shard, folder) for shard in _shards(job.feed.clips))
        for result in workers.map(_run_shard, tasks):
            with result.open("rb") if isinstance(result, Path) else io.BytesIO(result) as file:
                for packet in msgpack.Unpacker(file):
                    delivery.write(codec.decode(packet)[1])
            if isinstance(result, Path):
                result.unlink()
            job.progress(delivery.report.items, 0)
            if job.stop.is_set():
                break
        delivery.write([StreamEnd()])
    return delivery.report


def _shards(clips: Sequence[tuple[int, Clip]]) -> Iterator[_Shard]:
    most = min(_SHARD_CLIPS, max(1, len(clips) // _LEAST_SHARDS))
    shard, size = [], 0
    for numbered in clips:
        shard.append(numbered)
        size += _file_bytes(numbered[1])
        if len(shard) >= most or size >= _SHARD_BYTES:
            yield tuple(shard)
            shard, size = [], 0
    if shard:
        yield tuple(shard)


def _file_bytes(clip: Clip) -> int:
    """About how much sound a clip holds, without opening it."""
    if clip.end < math.inf:
        return round((clip.end - clip.start) * 32_000)
    try:
        return Path(clip.path).stat().st_size
    except OSError:
        return 0


def _run_shard(task: tuple[bytes, str, _Shard, str | None]) -> Path | bytes:
    packed, origin, clips, folder = task
    if folder is None:
        _play(packed, origin, clips, buffer := io.BytesIO())
        return buffer.getvalue()
    with writing(path := Path(folder, str(clips[0][0]))), path.open("wb") as file:
        _play(packed, origin, clips, file)
    return path


def _play(packed: bytes, origin: str, clips: _Shard, file: IO[bytes]) -> None:
    plan = check(unpack(packed, origin))
    pipeline = Pipeline(plan, [plan.log.name])
    for packet in Player(plan.source.node, Feed(clips, needs=plan.needs)).packets():
        logged = [each for each in pipeline.push(packet)[plan.log.name] if not isinstance(each, StreamEnd)]
        file.write(msgpack.packb(codec.encode(0, logged)))
