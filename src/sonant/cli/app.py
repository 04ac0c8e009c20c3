"""The commands."""

from typing import Annotated

import typer

from sonant import __version__
from sonant.cli import (
    align,
    clinic,
    demo,
    evaluate,
    listing,
    measure,
    record,
    review,
    run,
    study,
    train,
    voice,
)

app = typer.Typer(
    name="sonant",
    help="Measure and recognise speech as it arrives. Start with `sonant demo`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"sonant {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    pass


app.command()(demo.demo)
app.command()(clinic.app)
app.command()(run.run)
app.command()(train.train)
app.command()(train.combine)
app.command()(evaluate.evaluate)
app.command()(study.study)
app.command()(align.align)
app.command()(measure.measure)
app.command()(voice.voice)
app.command()(review.review)
app.command()(record.record)
app.command()(listing.check)
app.command()(listing.graphs)
app.command()(listing.nodes)
app.command()(listing.devices)
