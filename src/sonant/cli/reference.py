"""The node reference, made from the code."""

import ast
import dataclasses
import inspect
import json
import textwrap
from itertools import pairwise

import msgspec

from sonant.graphs.plan import ports
from sonant.nodes.catalogue import node_types
from sonant.protocol import AudioSpec, FramesSpec, Node, Spec, TrackSpec

_SHOWN_COLUMNS = 8


def describe_spec(spec: Spec) -> str:
    if isinstance(spec, AudioSpec):
        return f"audio at {spec.rate} Hz"
    if isinstance(spec, FramesSpec):
        return f"frames of {1000 * spec.window / spec.rate:g} ms every {spec.hop_ms:g} ms"
    if isinstance(spec, TrackSpec):
        names = spec.columns
        shown = (
            names
            if len(names) <= _SHOWN_COLUMNS
            else (*names[:3], "…", f"{names[-1]} ({len(names)} columns)")
        )
        return f"track of {', '.join(shown)}"
    return "events"


def summary(kind: type[Node]) -> str:
    return " ".join((inspect.getdoc(kind) or "").split("\n\n")[0].split())


def node_page(kind: type[Node]) -> str:
    """One node type, in Markdown."""
    takes = ", then ".join(map(str, ports(kind))) or "none"
    lines = [f"## {kind.type_name}", "", inspect.getdoc(kind) or "", "", f"Input: {takes}."]
    if fields := dataclasses.fields(kind):  # type: ignore[arg-type]
        meanings = _field_docs(kind)
        lines += ["", "| Parameter | Default | Meaning |", "| --- | --- | --- |"]
        lines += [f"| `{each.name}` | {_default(each)} | {meanings.get(each.name, '')} |" for each in fields]
    return "\n".join(lines)


def reference() -> str:
    """docs/nodes.md."""
    kinds = {name: kind for name, kind in node_types().items() if kind.__module__.startswith("sonant.nodes.")}
    index = ", ".join(f"[{name}](#{name})" for name in kinds)
    intro = "Made from the code by `scripts/node_reference.py`. `sonant nodes TYPE` shows the same text."
    return "\n\n".join(["# Nodes", intro, index, *map(node_page, kinds.values())]) + "\n"


def _default(field: dataclasses.Field[object]) -> str:
    value = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
    if value is dataclasses.MISSING:
        return "required"
    return "unset" if value is None else f"`{json.dumps(msgspec.to_builtins(value), ensure_ascii=False)}`"


def _field_docs(kind: type[Node]) -> dict[str, str]:
    """The string that follows each field in the source."""
    docs = {}
    for base in reversed(kind.__mro__[:-1]):
        try:
            body = ast.parse(textwrap.dedent(inspect.getsource(base))).body[0].body  # type: ignore[attr-defined]
        except OSError:
            continue
        for pair in pairwise(body):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    docs[name] = " ".join(text.split()).replace("|", r"\|")
    return docs
