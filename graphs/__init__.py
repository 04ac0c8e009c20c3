"""Graphs and models: loading, checking and saving them."""

from sonant.graphs.graph import Graph, NodeEntry, NodeState
from sonant.graphs.library import builtin_graphs, load, load_untrained
from sonant.graphs.plan import Plan, Step, check

__all__ = [
    "Graph",
    "NodeEntry",
    "NodeState",
    "Plan",
    "Step",
    "builtin_graphs",
    "check",
    "load",
    "load_untrained",
]
