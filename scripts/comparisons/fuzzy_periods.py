"""Scores the fuzzy rules on men's single pitch periods, as the paper does, and on their whole vowels."""

from collections import defaultdict
from typing import cast

import numpy as np

from scripts import CORPORA
from sonant.corpus import read_corpus
from sonant.graphs import check, load_untrained
from sonant.lab.bench import with_labels
from sonant.lab.features import Treatment, extract, recogniser_of
from sonant.lab.fitting import fit
from sonant.lab.splits import split_corpus
from sonant.nodes.recognisers.fuzzy.node import Fuzzy


def score(manifest: str, preset: str) -> str:
    graph = load_untrained("fuzzy", {"vowel.preset": preset})
    men = [each for each in read_corpus(CORPORA / manifest) if each.columns["group"] == "man"]
    recordings = with_labels(graph, men, None)
    takes = {index: copies[0] for index, copies in extract(graph, recordings, Treatment()).takes.items()}
    periods: dict[str, list[bool]] = defaultdict(list)
    vowels = 0
    for fold in split_corpus({index: recordings[index] for index in takes}, "speakers").folds:
        rules = cast(Fuzzy, recogniser_of(check(fit(graph, [takes[index] for index in fold.train])))[1])
        for example in (each for index in fold.test for each in rules.examples(takes[index])):
            rows = example.rows[np.isfinite(example.rows).all(axis=1)]
            periods[example.label] += [rules.guess(row[None]).best == example.label for row in rows]
            vowels += rules.guess(rows).best == example.label
    each = ", ".join(f"{label} {np.mean(right):.0%}" for label, right in periods.items())
    pooled = np.concatenate(list(periods.values()))
    return (
        f"{pooled.mean():.1%} of {len(pooled)} periods ({each}); {vowels / len(men):.1%} of {len(men)} vowels"
    )


if __name__ == "__main__":
    for manifest in ("hillenbrand/steady5.csv", "vietnamese-vowels/manifest.csv"):
        for preset in ("printed", ""):
            print(f"{manifest}, {preset or 'learnt'} rules: {score(manifest, preset)}")
