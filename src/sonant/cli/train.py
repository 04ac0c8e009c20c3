"""`sonant train`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from sonant.cli import options

_SHOWN_CONFUSIONS = 8


def train(
    graph: options.GraphName,
    corpus: options.Corpus,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL.sonant", help="The model to write.")
    ],
    label: options.Label = None,
    tier: options.Tier = None,
    confusions: Annotated[
        bool, typer.Option(help="Retrain with takes held out to find confusable labels.")
    ] = True,
    settings: options.Settings = None,
    plugins: options.Plugins = None,
    jobs: options.Jobs = 1,
    cluster: options.Cluster = None,
) -> None:
    """Train a graph's recogniser on a corpus and save the model."""
    import shlex

    from sonant.cli.console import list_problems, progress_bars
    from sonant.cli.results import guard_output
    from sonant.corpus import read_corpus
    from sonant.graphs import check
    from sonant.graphs.graph import parse_settings
    from sonant.lab import training
    from sonant.lab.features import recogniser_of
    from sonant.protocol import SonantError
    from sonant.runtime.workers import Workers

    recordings = read_corpus(corpus, tier=tier)
    guard_output(output, recordings, graph, corpus, *plugins or ())
    with Workers(jobs, cluster) as workers:
        with progress_bars() as progress:
            changes = parse_settings(settings or ())
            trained = training.train(
                graph, recordings, label=label, settings=changes, workers=workers, progress=progress
            )
            trained.save(output)
        plan = check(trained.model)
        print(
            f"Learnt {len(trained.takes)} labels from {sum(trained.takes.values())} takes, "
            f"listening at {plan.source.spec.rate} Hz. Saved {output}.",
            flush=True,
        )
        if confusions and not recogniser_of(plan)[1].continuous:
            try:
                with progress_bars() as progress:
                    held_out, mistakes = trained.confusions(workers, progress)
                _show_confusions(held_out, mistakes)
            except SonantError as error:
                print(f"Could not hold takes out to look for confusions: {error}")
    print(f"Listen with: sonant run {shlex.quote(str(output))} --mic")
    list_problems(trained.problems)


def _show_confusions(held_out: int, mistakes: Counter[tuple[str, str]]) -> None:
    from sonant.cli.console import print_table

    if not mistakes:
        print(f"It confused none of {held_out} held-out takes.")
        return
    title = f"It confused {mistakes.total()} of {held_out} held-out takes:"
    rows = [
        [said, heard or "(nothing)", str(count)]
        for (said, heard), count in mistakes.most_common(_SHOWN_CONFUSIONS)
    ]
    print_table(title, ["said", "heard as", "times"], rows)
    print("More takes of these would help, or labels that sound less alike.")
