"""Plays labelled recordings through the nodes in front of a recogniser, and keeps what it would hear."""

import dataclasses
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from sonant.corpus import Recording
from sonant.graphs import Graph, Plan, Step, check
from sonant.graphs.model import pack, unpack
from sonant.lab.augment import add_noise, alter
from sonant.nodes.recognisers.base import Recogniser, Take
from sonant.nodes.sources.files import AudioFile, Clip
from sonant.nodes.sources.playback import Feed, Player, check_needs
from sonant.nodes.sources.resampling import resample
from sonant.protocol import Array, Item, Message, SonantError, Span
from sonant.runtime.pipeline import Pipeline, whole
from sonant.runtime.report import Problem, Progress, no_progress
from sonant.runtime.workers import Workers

_SHARD_TAKES = 64
# Every TIMIT speaker reads these two, so they would flatter any score.
_SHARED_SENTENCES = ("sa1", "sa2")


@dataclass(frozen=True)
class Treatment:
    """What is done to each recording before it is heard."""

    copies: int = 0
    """Altered copies to make, as the graph's `[training]` table says."""
    snr_db: float | None = None
    """White noise to add, over the graph's band, this far below the recording's mean power."""
    centre_ms: float | None = None
    """Keep only this much, around the centre of the recording's energy."""


@dataclass(frozen=True)
class Features:
    """The takes of each recording that could be used, by its place in the corpus. The original is first."""

    takes: dict[int, list[Take]]
    problems: list[Problem]


def recogniser_of(plan: Plan) -> tuple[Step, Recogniser]:
    if plan.recogniser is None:
        raise SonantError(
            f"{plan.graph.origin}: it has no recogniser, so there is nothing to train or score."
        )
    return plan.recogniser, cast(Recogniser, plan.recogniser.node)


def labelled(recordings: Sequence[Recording], fold: Callable[[str], str]) -> list[Recording]:
    """The recordings with their labels folded into classes, and unlabelled spans left out."""
    kept = []
    for each in recordings:
        if "dialect" in each.columns and each.columns.get("sentence") in _SHARED_SENTENCES:
            continue
        pairs = zip(each.clip.spans or (), (label and fold(label) for label in each.labels), strict=True)
        spans, labels = tuple(zip(*(pair for pair in pairs if pair[1]), strict=True)) or ((), ())
        error = each.clip.error or ("" if labels else "it has no label.")
        clip = Clip(each.clip.path, each.clip.name, each.clip.start, each.clip.end, spans, error)
        kept.append(dataclasses.replace(each, clip=clip, labels=labels))
    if not any(each.labels for each in kept):
        reason = next((f" {each.clip.name}: {each.clip.error}" for each in recordings if each.clip.error), "")
        hint = " A manifest needs a column named 'label', or --label COLUMN."
        raise SonantError(f"the corpus has no labels.{reason or hint}")
    return kept


def fit_rate(graph: Graph, recordings: Sequence[Recording]) -> Graph:
    """The graph, listening no higher than the corpus reaches, and refusing what reaches less far."""
    plan = check(graph)
    if plan.source.node.type_name != "capture":
        raise SonantError(f"{graph.origin}: only a graph whose source is a 'capture' node can be trained.")
    rate, needed = plan.source.spec.rate, plan.needs.rate
    for path in {recording.clip.path for recording in recordings if not recording.clip.error}:
        try:
            with AudioFile(path) as file:
                rate = min(rate, file.rate) if file.rate >= needed else rate
        except SonantError:
            continue  # It is reported when its features are asked for.
    least = graph.nodes[plan.source.name].parameters.get("min_rate", rate)
    return graph.with_settings({f"{plan.source.name}.rate": rate, f"{plan.source.name}.min_rate": least})


def copies_for(graph: Graph, recordings: int) -> int:
    copies, budget = graph.training.copies, graph.training.budget
    return min(copies, max(1, round(budget / max(1, recordings)))) if budget else copies


def extract(
    graph: Graph,
    recordings: Sequence[Recording],
    treatment: Treatment,
    workers: Workers | None = None,
    progress: Progress = no_progress,
) -> Features:
    """Features of labelled recordings. One that cannot be used is a problem, not the end."""
    packed = pack(dataclasses.replace(graph, learnt=None))
    size = max(1, _SHARD_TAKES // (1 + treatment.copies))
    numbered = list(enumerate(recordings))
    shards = (
        (packed, graph.origin, numbered[at : at + size], treatment) for at in range(0, len(numbered), size)
    )
    features = Features({}, [])
    progress("Features", 0, len(numbered))
    for done, shard in enumerate((workers or Workers()).map(_extract_shard, shards), 1):
        features.takes.update(shard.takes)
        features.problems.extend(shard.problems)
        progress("Features", min(done * size, len(numbered)), len(numbered))
    if not features.takes:
        raise SonantError(f"no recording could be used. {features.problems[0]}")
    return features


def _extract_shard(job: tuple[bytes, str, list[tuple[int, Recording]], Treatment]) -> Features:
    packed, origin, recordings, treatment = job
    listener = _Listener(check(unpack(packed, origin)))
    features = Features({}, [])
    for index, recording in recordings:
        name = recording.clip.name
        try:
            samples, item, warnings = listener.read(recording.clip, index)
        except SonantError as error:
            features.problems.append(Problem(name, str(error)))
            continue
        features.problems.extend(Problem(name, warning, failed=False) for warning in warnings)
        features.takes[index] = listener.takes(samples, item, recording, treatment)
    return features


class _Listener:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._step, _ = recogniser_of(plan)
        self._rate = plan.source.spec.rate
        self._needs = plan.needs
        self._pipeline = Pipeline(plan, self._step.inputs)
        self._player = Player(plan.source.node, Feed())

    def read(self, clip: Clip, index: int) -> tuple[Array, Item, list[str]]:
        if clip.error:
            raise SonantError(clip.error)
        with AudioFile(clip.path, getattr(self._plan.source.node, "channel", 0)) as file:
            item = Item(clip.name, index, clip.start, clip.spans, source_rate=file.rate)
            check_needs(self._needs, item, min(clip.end, file.seconds) - clip.start)
            samples = file.read(clip.start, clip.end)
        if not len(samples) or samples.min() == samples.max():
            raise SonantError("it is silent.")
        return resample(samples, file.rate, self._rate), item, file.warnings

    def takes(self, samples: Array, item: Item, recording: Recording, treatment: Treatment) -> list[Take]:
        spans = item.spans or ()
        if treatment.centre_ms:
            if len(spans) != 1:
                raise SonantError("centre_ms needs a corpus with one label for each recording.")
            samples, spans = _centre(samples, round(treatment.centre_ms * self._rate / 1000)), (Span(),)
        # Seeded by the sound itself, so that neither order nor sharding changes a copy.
        seed = zlib.crc32(samples.tobytes())
        if treatment.snr_db is not None:
            samples = add_noise(samples, self._rate, treatment.snr_db, np.random.default_rng([seed, 0]))
        takes = []
        for copy in range(1 + treatment.copies):
            sound, speed = samples, 1.0
            if copy:
                sound, speed = alter(
                    samples, self._rate, self._plan.graph.training, np.random.default_rng([seed, copy])
                )
            scaled = tuple(Span(span.start / speed, span.end / speed) for span in spans)
            heard = Item(item.name, item.index, item.offset, scaled, source_rate=item.source_rate)
            outputs: dict[str, list[Message]] = defaultdict(list)
            for message in self._player.array(sound, self._rate, heard):
                for name, messages in self._pipeline.push([message]).items():
                    outputs[name] += messages if name in self._step.inputs else ()
            named = zip(self._step.inputs, self._step.input_specs, strict=True)
            inputs = tuple(whole(spec, outputs[name]) for name, spec in named)
            takes.append(Take(heard, inputs, recording.labels, recording.speaker, item.index, copy))
        return takes


def _centre(samples: Array, length: int) -> Array:
    power = np.square(samples - samples.mean(), dtype=np.float64)
    middle = round(float(power @ np.arange(len(power)) / power.sum()))
    first = max(0, min(middle - length // 2, len(samples) - length))
    return samples[first : first + length]
