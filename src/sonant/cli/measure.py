"""`sonant measure`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from sonant.cli import options


def measure(
    corpus: options.Corpus,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="TABLE", help="A .csv, .jsonl, .npz or .parquet file.")
    ],
    tier: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A tier to measure. Repeatable. By default, every speaker's phones."
        ),
    ] = None,
    annotations: options.Annotations = None,
    word_tier: Annotated[
        str | None, typer.Option(metavar="NAME", help="The tier of words, if it is not called 'words'.")
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option(
            metavar="PATTERN", help="Labels to measure, as a regular expression. Vowels by default."
        ),
    ] = None,
    speaker: Annotated[
        str | None,
        typer.Option(
            metavar="file|folder|PATTERN", help="Name speakers by file, folder or part of a file name."
        ),
    ] = None,
    points: Annotated[
        str, typer.Option(metavar="PERCENT,...", help="Where in each vowel to measure.")
    ] = "20,50,80",
    normalise: Annotated[
        list[str] | None, typer.Option(metavar="lobanov|nearey", help="Add normalised formants. Repeatable.")
    ] = None,
    chart: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw each speaker's vowels, as .png, .svg or .pdf.")
    ] = None,
    spectrograms: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Draw each flagged row's spectrogram and tracks.")
    ] = None,
    row: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Draw this row, not the flagged ones. Repeatable.")
    ] = None,
    methods: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the settings, for a methods section.")
    ] = None,
    settings: options.Settings = None,
    force: options.Force = False,
    jobs: options.Jobs = 1,
    cluster: options.Cluster = None,
) -> None:
    """Make a table of duration, F0 and formants, with a row for each vowel."""
    from sonant.cli.console import complain, list_problems, progress_bars
    from sonant.cli.results import outputs_for
    from sonant.corpus.layouts import find_corpus
    from sonant.graphs import load
    from sonant.graphs.graph import parse_settings
    from sonant.lab.measure.corpus import channel_of, read_tokens, reading_problems
    from sonant.lab.measure.methods import list_passed_over, summary
    from sonant.lab.measure.outputs import Products
    from sonant.lab.measure.table import parse_points, tabulate
    from sonant.lab.measure.tokens import Selection, find_tokens
    from sonant.runtime.journal import journal_path, open_journal
    from sonant.runtime.pool import Workers

    graph, percentages = load("formants", parse_settings(settings or ())), parse_points(points)
    recordings = find_corpus(corpus, annotated=bool(tier), grids=annotations)
    selection = Selection(tier or (), word_tier, labels, speaker, channel_of(graph))
    tokens, problems, passed_over = find_tokens(recordings, selection)
    command = shlex.join(["sonant", *sys.argv[1:]])
    products = Products(output, normalise or (), chart, spectrograms, row or (), methods, command)
    with outputs_for(recordings, corpus, force=force) as outputs:
        products.check(tokens, outputs)
        with Workers(jobs, cluster) as workers, progress_bars() as progress, open_journal(output) as journal:
            readings, ends = read_tokens(graph, tokens, percentages, workers, journal, progress)
            table = tabulate(tokens, readings, ends, percentages)
            notes = products.write(graph, table, tokens, outputs, progress)
        journal_path(output).unlink(missing_ok=True)
    complain("\n".join([summary(table), *list_passed_over(passed_over), *notes]))
    list_problems([*problems, *reading_problems(tokens, ends)])
