"""Measure and recognise speech as it arrives."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sonant.api import Stream, run
    from sonant.lab.align.api import align
    from sonant.lab.evaluation import evaluate
    from sonant.lab.measure.api import measure, vowel_charts, vowel_space, vowel_summary
    from sonant.lab.studies import study
    from sonant.lab.training import combine, train
    from sonant.lab.voice.api import voice
    from sonant.protocol import SonantError

__version__ = "0.1.0"
__all__ = [
    "SonantError",
    "Stream",
    "align",
    "combine",
    "evaluate",
    "measure",
    "run",
    "study",
    "train",
    "voice",
    "vowel_charts",
    "vowel_space",
    "vowel_summary",
]

# Imported on first use, so that a node's process loads only what that node needs.
_HOMES = {
    "SonantError": "sonant.protocol",
    "Stream": "sonant.api",
    "align": "sonant.lab.align.api",
    "combine": "sonant.lab.training",
    "evaluate": "sonant.lab.evaluation",
    "measure": "sonant.lab.measure.api",
    "run": "sonant.api",
    "study": "sonant.lab.studies",
    "train": "sonant.lab.training",
    "voice": "sonant.lab.voice.api",
    "vowel_charts": "sonant.lab.measure.api",
    "vowel_space": "sonant.lab.measure.api",
    "vowel_summary": "sonant.lab.measure.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sonant' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name]), name)
