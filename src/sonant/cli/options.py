"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer


def _load_plugins(paths: list[Path] | None) -> list[Path] | None:
    for path in paths or ():
        from sonant.nodes.catalogue import load_plugin

        load_plugin(path)
    return paths


def only_tier(tiers: list[str] | None) -> str | None:
    if tiers and len(tiers) > 1:
        raise typer.BadParameter("this command reads one tier at a time.", param_hint="--tier")
    return tiers[0] if tiers else None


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
# A list, so that a second one is refused rather than taken in place of the first.
Tier = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="The annotation tier whose intervals to use.")
]
Annotations = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Where the annotations are, if not in the corpus.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that Sonant could not make again.")]
Node = Annotated[str | None, typer.Option(metavar="NAME", help="Which recogniser, if the graph has several.")]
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
Predictions = Annotated[
    Path | None, typer.Option(metavar="TABLE", help="Write every decision beside its answer.")
]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a self-contained HTML report.")]
Dictionary = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="A word and its phones on each line: IPA, or ARPAbet to add to English."
    ),
]
Ipa = Annotated[
    bool, typer.Option("--ipa", help="The transcripts are in IPA, even if they are all plain letters.")
]
