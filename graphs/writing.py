"""Writes a graph as a file to edit."""

import re
from typing import cast

import tomli_w

from sonant.graphs.plan import Plan
from sonant.nodes.recognisers.base import Recogniser

# An array of a few numbers or names, one to a line. No string can match, as none spans lines.
_SHORT_VALUES = re.compile(r'\[\n((?: +[\w."+-]+,\n){1,8}) *\]')


def as_toml(plan: Plan) -> str:
    """The graph, with whatever its recogniser can put as parameters, such as fuzzy rules."""
    table = plan.graph.to_table()
    if step := plan.recogniser:
        entry = table["nodes"][step.name] | cast(Recogniser, step.node).as_parameters()
        table["nodes"][step.name] = {key: value for key, value in entry.items() if value is not None}
    text = tomli_w.dumps(table)
    return _SHORT_VALUES.sub(lambda found: f"[{' '.join(found[1].split()).rstrip(',')}]", text)
