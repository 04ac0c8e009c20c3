"""`sonant study`."""

from typing import Annotated

import typer

from sonant.cli import options


def study(
    name: Annotated[
        str, typer.Argument(metavar="STUDY", help="A built-in study (see `graphs`) or a study file.")
    ],
    corpus: options.Corpus,
    split: options.Split = None,
    folds: options.Folds = None,
    snr: Annotated[
        list[float] | None,
        typer.Option(metavar="DB", min=-50, max=100, help="Also test in white noise. Repeatable."),
    ] = None,
    trial: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Run only this trial. Repeatable.")
    ] = None,
    tier: options.Tier = None,
    annotations: options.Annotations = None,
    as_json: options.Json = False,
    report: options.Report = None,
    force: options.Force = False,
    plugins: options.Plugins = None,
    jobs: options.Jobs = 1,
    cluster: options.Cluster = None,
) -> None:
    """Compare a grid of features by recognisers on a corpus."""
    from sonant.cli.console import list_problems, progress_bars
    from sonant.cli.results import outputs_for, print_json, print_tables
    from sonant.corpus import read_corpus
    from sonant.lab import studies
    from sonant.lab.page import write_page
    from sonant.lab.summary import finding_title, study_tables
    from sonant.runtime.pool import Workers

    recordings = read_corpus(corpus, tier=options.only_tier(tier), grids=annotations)
    with outputs_for(recordings, name, corpus, *plugins or (), force=force) as outputs:
        if report:
            outputs.claim(report)
        with Workers(jobs, cluster) as workers, progress_bars() as progress:
            result = studies.study(
                name, recordings, split=split, folds=folds, snr_db=snr or (), trials=trial or (),
                workers=workers, progress=progress,
            )  # fmt: skip
        tables = study_tables(result)
        if report:
            confusions = {finding_title(each): each.evaluation.confusion for each in result.findings}
            write_page(report, result.description or name, tables, confusions, result.problems)
    if as_json:
        print_json(result.to_json())
    else:
        print_tables(tables)
    list_problems(result.problems)
