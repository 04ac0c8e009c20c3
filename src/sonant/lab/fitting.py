"""Fits a recogniser to takes, and asks it about others."""

import dataclasses
import time
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from sonant.graphs import Graph, NodeState, check
from sonant.graphs.graph import blame
from sonant.graphs.model import pack, unpack
from sonant.lab.features import recogniser_of
from sonant.lab.scores import SILENCE, Edits, edits, merge_silence
from sonant.protocol import Event, Item, Recogniser, SonantError, Take
from sonant.runtime.stage import NodeError


@dataclass(frozen=True)
class Answers:
    """What a model made of some takes."""

    events: list[list[Event]]
    """For each take, one for each span."""
    edits: Edits | None
    """For a continuous recogniser, its errors when it is given no boundaries."""
    speech_edits: Edits | None
    """The same with silence left out of both sequences."""
    seconds: float


def fit(graph: Graph, takes: Sequence[Take]) -> Graph:
    """The model, exactly as it will be once saved and opened."""
    step, recogniser = recogniser_of(plan := check(graph))
    if len(labels := {label for take in takes for label in take.labels}) < 2:
        raise SonantError(
            f"training needs at least two different labels, but has only '{min(labels, default='')}'."
        )
    with blame(graph.origin):
        try:
            parameters = recogniser.fit(takes)
        except Exception as error:
            raise NodeError.of(step.name, error) from error
        state = {each.name: NodeState(each.node.version) for each in plan.feeding(step.inputs)}
        state[step.name] = NodeState(recogniser.version, parameters)
        return unpack(pack(dataclasses.replace(graph, state=state)), graph.origin)


def answer(model: Graph, takes: Sequence[Take]) -> Answers:
    step, recogniser = recogniser_of(check(model))
    try:
        began = time.process_time()
        events = [_listen(recogniser, take, take.item) for take in takes]
        seconds = time.process_time() - began
        for take, decided in zip(takes, events, strict=True):
            if len(decided) != len(take.labels):
                raise SonantError(f"it made {len(decided)} decisions for {len(take.labels)} spans.")
        if not recogniser.continuous:
            return Answers(events, None, None, seconds)
        overall = speech = Edits()
        for take in takes:
            free = _listen(recogniser, take, msgspec.structs.replace(take.item, spans=None))
            said, heard = take.labels, [event.label for event in free if event.label]
            overall += edits(merge_silence(said), merge_silence(heard))
            speech += edits(*([label for label in labels if label != SILENCE] for labels in (said, heard)))
        return Answers(events, overall, speech, seconds)
    except Exception as error:
        raise NodeError.of(step.name, error) from error


def run_fold(job: tuple[Graph, Sequence[Take], Sequence[Sequence[Take]]]) -> tuple[float, list[Answers]]:
    """Train once and answer each test set. Returns the processor seconds of training too."""
    graph, training, tests = job
    began = time.process_time()
    model = fit(graph, training)
    return time.process_time() - began, [answer(model, test) for test in tests]


def _listen(recogniser: Recogniser, take: Take, item: Item) -> list[Event]:
    recogniser.start(item)
    blocks = (recogniser.process(*take.inputs), recogniser.finish())
    return [event for block in blocks if block is not None for event in block.events if event.final]
