"""Joins graphs and trained models into one graph that hears the sound once."""

import dataclasses
import itertools
import re
from collections.abc import Collection, Sequence
from pathlib import PurePath

from sonant.graphs.graph import Graph, NodeEntry, NodeState
from sonant.graphs.plan import Plan, check
from sonant.nodes.sources.capture import Capture
from sonant.protocol import SonantError

SOURCE = "audio"


def combine(graphs: Sequence[Graph]) -> Graph:
    """One graph with every log of these, each named after its graph. Nodes that are alike run only once."""
    plans = [check(graph) for graph in graphs]
    rate, source = _shared_source(plans)
    nodes = {SOURCE: source}
    state: dict[str, NodeState] = {}
    alike: dict[str, str] = {}

    def add(wanted: str, entry: NodeEntry, identity: str | None) -> str:
        if identity in alike:
            return alike[identity]
        nodes[name := _unused(wanted, nodes)] = entry
        if identity:
            alike[identity] = name
        return name

    # The logs get first choice of names, since output files are called after them.
    logs = [
        {step.name: add(_log_name(plan, step.name), source, None) for step in plan.logs} for plan in plans
    ]
    for plan, names in zip(plans, logs, strict=True):
        names[plan.source.name] = SOURCE
        if (own_rate := plan.source.spec.rate) != rate:
            converter = NodeEntry("resample", (SOURCE,), parameters={"rate": own_rate})
            names[plan.source.name] = add(f"{SOURCE}-{own_rate}", converter, repr(converter))
        for step in plan.feeding(plan.log_names)[1:]:
            entry = dataclasses.replace(
                plan.graph.nodes[step.name], inputs=tuple(names[n] for n in step.inputs)
            )
            own = plan.graph.state.get(step.name)
            if step.name in plan.log_names:
                nodes[names[step.name]] = entry
                continue
            learns = any(step is each for each in plan.recognisers)
            names[step.name] = add(step.name, entry, None if learns else repr((step.node, entry.inputs)))
            if own and own.version <= state.get(names[step.name], own).version:
                state[names[step.name]] = own
    together = Graph("combined", nodes, "Together: " + ", ".join(_stem(graph) for graph in graphs))
    return dataclasses.replace(Graph.from_table(together.to_table(), together.origin), state=state)


def _shared_source(plans: Sequence[Plan]) -> tuple[int, NodeEntry]:
    """A source at the highest of the rates, which refuses what any of the graphs would refuse."""
    sources = [source for plan in plans if isinstance(source := plan.source.node, Capture)]
    if len(plans) < 2 or len(sources) < len(plans):
        raise SonantError("combining takes two graphs or more, each with a 'capture' node as its source.")
    if len({source.channel for source in sources}) > 1:
        raise SonantError("these graphs listen to different channels, so they cannot share one source.")
    rate, least = max(each.rate for each in sources), max(each.min_rate or 0 for each in sources)
    settings = {"rate": rate, "min_rate": least, "channel": sources[0].channel}
    return rate, NodeEntry("capture", parameters={key: value for key, value in settings.items() if value})


def _stem(graph: Graph) -> str:
    return re.sub(r"[^\w-]+", "-", PurePath(graph.origin).stem)[:50] or "log"


def _log_name(plan: Plan, name: str) -> str:
    return _stem(plan.graph) if len(plan.logs) == 1 else name


def _unused(name: str, taken: Collection[str]) -> str:
    names = itertools.chain([name], (f"{name[:60]}-{number}" for number in itertools.count(2)))
    return next(each for each in names if each not in taken)
