"""What was done, in words fit for a methods section."""

from collections import Counter
from collections.abc import Sequence

import tomli_w

from sonant import __version__
from sonant.graphs import Graph
from sonant.lab.measure.normalisation import METHODS
from sonant.lab.measure.table import LEAST_CONFIDENCE, SHORTEST_S, VowelTable

_MOST_LISTED = 120
"""More than any language has consonants."""


def _tally(reasons: Sequence[str]) -> str:
    counts = Counter(reason.partition(":")[0] for reason in reasons).most_common()
    return f" ({', '.join(f'{reason}: {count}' for reason, count in counts)})" if counts else ""


def summary(table: VowelTable) -> str:
    skipped = [reason for reason in table["skipped"] if reason]
    flags = [flag.split("; ") for flag in table["flag"] if flag]
    return (
        f"Vowels measured: {len(table['row']) - len(skipped)}, from {len(set(table['file']))} recording(s). "
        f"Skipped: {len(skipped)}{_tally(skipped)}. "
        f"Flagged as doubtful: {len(flags)}{_tally([doubt for flag in flags for doubt in flag])}."
    )


def list_passed_over(labels: Counter[str]) -> list[str]:
    """A sentence that lets a vowel which was taken for a consonant be noticed."""
    listed = ", ".join(f"{label[:20]} ({count})" for label, count in labels.most_common(_MOST_LISTED))
    more = f", and {len(labels) - _MOST_LISTED} more" * (len(labels) > _MOST_LISTED)
    return [f"Labels passed over: {listed}{more}. --labels chooses others."] if labels else []


def describe(table: VowelTable, graph: Graph, normalisations: Sequence[str], command: str) -> str:
    """A paragraph to adapt, then the command and the graph, which together give every setting."""
    points = ", ".join(f"{point:g}" for point in table.points)
    sentences = [
        f"Vowels were measured with Sonant {__version__}, with the same settings for every speaker.",
        "F0 was tracked by normalised cross-correlation, with candidates scored by a neural network.",
        "Formants were tracked by linear prediction: seven fits to each frame, plain and weighted toward the "
        "closed phase of the glottal cycle, whose poles were assigned and blended by neural networks.",
        f"F0 and F1 to F4 were interpolated at {points}% of each vowel's duration.",
        f"Vowels under {1000 * SHORTEST_S:g} ms or without voice were skipped.",
        f"A vowel was flagged if any of F1 to F3 was missing or had a confidence under {LEAST_CONFIDENCE}, "
        "if it had no F0, if a track jumped, if it was clipped or overlapped, "
        "or if it lay far from the speaker's other tokens of that vowel.",
        *(
            f"Formants were normalised as {METHODS[method]}, from all measured vowels at {table.middle:g}%."
            for method in normalisations
        ),
        summary(table),
    ]
    return f"{' '.join(sentences)}\n\nCommand:\n{command}\n\nGraph:\n{tomli_w.dumps(graph.to_table())}"
