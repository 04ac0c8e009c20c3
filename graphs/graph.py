"""A graph as its file gives it, before it is checked."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from sonant.graphs.tables import argument, typed
from sonant.graphs.training import Training
from sonant.protocol import Parameters, SonantError, suggest

FORMAT = 1
MAX_NODES = 64
MAX_INPUTS = 32


@dataclass(frozen=True)
class NodeEntry:
    type: str
    inputs: tuple[str, ...] = ()
    process: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_table(cls, table: Any) -> "NodeEntry":
        if not isinstance(table, Mapping):
            raise SonantError('it must be a table, such as { type = "frame", input = "audio" }.')
        parameters = dict(table)
        kind, inputs = parameters.pop("type", None), parameters.pop("input", [])
        process = parameters.pop("process", "")
        inputs = [inputs] if isinstance(inputs, str) else inputs
        if not isinstance(kind, str):
            raise SonantError('it needs a type, such as type = "frame". `sonant nodes` lists them.')
        if not isinstance(inputs, list) or not all(isinstance(name, str) for name in inputs):
            raise SonantError("its input must be a node's name in quotes, or a list of them.")
        if len(inputs) > MAX_INPUTS:
            raise SonantError(f"it has {len(inputs)} inputs; the limit is {MAX_INPUTS}.")
        if not isinstance(process, str):
            raise SonantError("its process must be a name in quotes.")
        return cls(kind, tuple(inputs), process, parameters)

    def to_table(self) -> dict[str, Any]:
        wiring = {"type": self.type, "input": list(self.inputs), "process": self.process}
        return {**{key: value for key, value in wiring.items() if value}, **self.parameters}


@dataclass(frozen=True)
class NodeState:
    """What a model records of one node."""

    version: int
    """The node's version when the model was trained."""
    parameters: Parameters | None = None
    """What it learnt, if it is a recogniser."""
    about: Mapping[str, Any] = field(default_factory=dict)
    """Facts on that training."""


class _File(msgspec.Struct):
    nodes: dict[str, Any]
    description: str = ""
    format: int = FORMAT
    training: dict[str, Any] = {}


@dataclass(frozen=True)
class Graph:
    """Named nodes and their wiring. With `state`, it is a model."""

    origin: str
    """The file or built-in name that messages call it by."""
    nodes: Mapping[str, NodeEntry]
    description: str = ""
    training: Training = field(default_factory=Training)
    state: Mapping[str, NodeState] = field(default_factory=dict)
    """By name, for each trained recogniser and each node that feeds one."""

    @classmethod
    def from_table(cls, table: Any, origin: str) -> "Graph":
        with blame(origin):
            if isinstance(table, Mapping) and table.get("format", FORMAT) != FORMAT:
                raise SonantError(f"it has graph format {table['format']!r}. Upgrade Sonant to open it.")
            file = typed(table, _File)
            if len(file.nodes) > MAX_NODES:
                raise SonantError(f"it has {len(file.nodes)} nodes; the limit is {MAX_NODES}.")
        nodes = {}
        for name, entry in file.nodes.items():
            with blame(origin, name):
                if not re.fullmatch(r"[^\s./\\=]{1,64}", name) or not name.isprintable():
                    raise SonantError("a name is 1 to 64 characters, with no space, dot, slash or '='.")
                nodes[name] = NodeEntry.from_table(entry)
        with blame(f"{origin}: [training]"):
            return cls(origin, nodes, file.description, typed(file.training, Training))

    def to_table(self) -> dict[str, Any]:
        table: dict[str, Any] = {"format": FORMAT, "description": self.description}
        table["nodes"] = {name: entry.to_table() for name, entry in self.nodes.items()}
        if training := msgspec.to_builtins(self.training):
            table["training"] = training
        return table

    def with_settings(self, settings: Mapping[str, Any]) -> "Graph":
        """A copy with values changed, each keyed `node.parameter` or `training.key`."""
        table = self.to_table()
        for key, value in argument("settings", settings, dict[str, Any]).items():
            name, _, parameter = key.partition(".")
            with blame(self.origin):
                if not parameter:
                    raise SonantError(f"'{key}' is no setting. Write it as node.parameter=value.")
                if name not in self.nodes and name != "training":
                    raise SonantError(f"there is no node '{name}' to set. {suggest(name, self.nodes)}")
            target = table["nodes"][name] if name in self.nodes else table.setdefault("training", {})
            target[parameter] = value
        return replace(Graph.from_table(table, self.origin), state=self.state)

    def untrained(self) -> "Graph":
        return replace(self, state={})

    def around(self, name: str) -> "Graph":
        """Only this node, those that feed it, and a log of it."""
        kept = self.upstream([name])
        log = next(each for each in ("log", *(f"log{n}" for n in range(MAX_NODES))) if each not in kept)
        nodes = {each: entry for each, entry in self.nodes.items() if each in kept}
        state = {each: self.state[each] for each in kept & self.state.keys()} if name in self.state else {}
        return replace(self, nodes=nodes | {log: NodeEntry("log", (name,))}, state=state)

    def upstream(self, names: Iterable[str]) -> set[str]:
        """These nodes and all that feed them."""
        found: set[str] = set()
        waiting = list(names)
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += self.nodes[name].inputs
        return found


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """Settings typed as `node.parameter=value`. A value is TOML, or else plain text."""
    settings = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise SonantError(f"'{assignment}' is no setting. Write it as node.parameter=value.")
        try:
            settings[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key.strip()] = text.strip()
    return settings


@contextmanager
def blame(origin: str, node: str = "") -> Iterator[None]:
    """Put the file, and the node, in front of any error raised inside."""
    try:
        yield
    except SonantError as error:
        raise SonantError(f"{origin}: node '{node}': {error}" if node else f"{origin}: {error}") from error
