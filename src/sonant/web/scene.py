"""What a page is told on connecting: the graph, and which panels it has data for."""

from typing import Any

from sonant.graphs import Plan
from sonant.monitor.level import FLOOR_DB, WARNINGS
from sonant.monitor.roles import Roles
from sonant.monitor.spectra import BANDS
from sonant.protocol.specs import kind_of

_VOICE_TOP_HZ, _WIDE_TOP_HZ = 5000, 16000


def top_hz(plan: Plan) -> float:
    """The top of the spectrogram. A graph that asks for a high sample rate cares about the high band."""
    rate, roles = plan.source.spec.rate, Roles.of(plan)
    voiced = roles.formants or (roles.pitch and rate <= _WIDE_TOP_HZ)
    return min(rate / 2, _VOICE_TOP_HZ if voiced else _WIDE_TOP_HZ)


def describe(plan: Plan) -> dict[str, Any]:
    roles = Roles.of(plan)
    return {
        "name": plan.graph.origin,
        "description": plan.graph.description,
        "has": {
            "chart": roles.vouched,
            "pitch": roles.pitch is not None,
            "formants": roles.formants is not None,
            "decisions": roles.decisions is not None,
            "values": bool(roles.values),
        },
        "labels": getattr(roles.decisions.spec, "labels", ()) if roles.decisions else (),
        "values": roles.values,
        "spectrogram": {"bands": BANDS, "top": top_hz(plan)},
        "level": {"floor": FLOOR_DB, "warnings": WARNINGS},
        "nodes": [
            {
                "name": step.name,
                "type": step.node.type_name,
                "kind": kind_of(type(step.spec)),
                "inputs": step.inputs,
            }
            for step in plan.steps.values()
        ],
    }
