"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer


def _load_plugins(paths: list[Path] | None) -> list[Path] | None:
    for path in paths or ():
        from sonant.nodes.catalogue import load_plugin

        load_plugin(path)
    return paths


GraphName = Annotated[str, typer.Argument(metavar="GRAPH", help="A built-in name, a graph file or a model.")]
Corpus = Annotated[
    Path,
    typer.Argument(
        metavar="CORPUS", help="A manifest, annotated audio, or a folder with a subfolder a label."
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NODE.PARAM=VALUE", help="Change a parameter. Repeatable."),
]
Plugins = Annotated[
    list[Path] | None,
    typer.Option(
        "--plugin", metavar="FILE.py", help="Load your own nodes. Repeatable.", callback=_load_plugins
    ),
]
Tier = Annotated[str | None, typer.Option(metavar="NAME", help="The annotation tier whose intervals to use.")]
Label = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The manifest column that holds the labels.")
]
Split = Annotated[
    str | None,
    typer.Option(
        metavar="speakers|takes|leave-one-out|given",
        help="What is held out. By default the corpus's own test set, or else speakers.",
    ),
]
Folds = Annotated[
    int | None, typer.Option(metavar="N", help="Folds of speakers (10 by default) or of takes.")
]
Jobs = Annotated[int, typer.Option("--jobs", "-j", metavar="N", help="Share the work among N processes.")]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Share the work on a Dask cluster that you trust.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a self-contained HTML report.")]
