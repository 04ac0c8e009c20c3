"""Runs a graph's nodes one after another in this process."""

from collections.abc import Iterable, Sequence

import numpy as np

from sonant.graphs import Plan
from sonant.protocol import Array, Block, Data, Events, EventsSpec, Message, Spec
from sonant.runtime.stage import Stage


def sealed(messages: Iterable[Message]) -> list[Message]:
    """A source's messages with their blocks made read-only, as they are off the wire."""
    listed = list(messages)
    for message in listed:
        if isinstance(message, Data) and isinstance(message.block, np.ndarray):
            message.block.flags.writeable = False
    return listed


class Pipeline:
    """The part of a plan that feeds the `wanted` nodes."""

    def __init__(self, plan: Plan, wanted: Sequence[str]) -> None:
        source, *steps = plan.feeding(wanted)
        self._source = source.name
        self._stages = [Stage(step) for step in steps]

    def push(self, messages: Iterable[Message]) -> dict[str, list[Message]]:
        """Take the source's next messages. Returns what each node gave."""
        outputs = {self._source: sealed(messages)}
        for stage in self._stages:
            for port, name in enumerate(stage.step.inputs):
                stage.push(port, outputs[name])
            outputs[stage.step.name] = stage.advance()
        return outputs


def whole(spec: Spec, messages: Iterable[Message]) -> Block:
    """The blocks of one item, joined."""
    blocks = [message.block for message in messages if isinstance(message, Data)]
    if isinstance(spec, EventsSpec):
        events = tuple(event for block in blocks for event in block.events)
        return Events(events, max((block.horizon for block in blocks), default=0))
    joined: Array = np.concatenate([spec.empty(), *blocks])
    joined.flags.writeable = False
    return joined
