"""Writes a graph as a file to edit."""

import re
from typing import cast

import tomli_w

from sonant.graphs.plan import Plan
from sonant.protocol import Recogniser

# An array of a few numbers or names, one to a line. No string can match, as none spans lines.
_SHORT_VALUES = re.compile(r'\[\n((?: +[\w."+-]+,\n){1,8}) *\]')


def as_toml(plan: Plan) -> str:
    """The graph, with whatever its recognisers can put as settings, such as fuzzy rules."""
    table = plan.graph.to_table()
    for step in plan.recognisers:
        entry = table["nodes"][step.name] | cast(Recogniser, step.node).as_settings()
        table["nodes"][step.name] = {key: value for key, value in entry.items() if value is not None}
    text = tomli_w.dumps(table)
    return _SHORT_VALUES.sub(lambda found: f"[{' '.join(found[1].split()).rstrip(',')}]", text)
