"""The `yofo` command. Each subcommand imports the slow tools only when it runs."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Annotated, Any

import typer

from pipeline.cli import (
    decide,
    doctor,
    down,
    evaluate,
    example,
    explain,
    export,
    fetch,
    init,
    inspect,
    run,
    serve,
    study,
    suggest,
    themes,
    train,
    ui,
    up,
)
from pipeline.cli.options import Command
from pipeline.process.entry import run_program
from yofo import __version__

app = typer.Typer(
    context_settings={"help_option_names": ["-h", "--help"]},
    rich_markup_mode=None,  # messages quote users' text, where brackets are not markup
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"yofo {__version__}")
        raise typer.Exit


@app.callback()
def yofo(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train a text classifier that marks the words that it rests on."""


def _add(command: Callable[..., None], cls: type[Command] = Command) -> None:
    # run_program goes inside Typer, which would otherwise swallow Ctrl-C and a closed pipe.
    @wraps(command)
    def program(**arguments: Any) -> None:
        run_program(partial(command, **arguments))

    app.command(cls=cls)(program)


for _module in (
    train,
    init,
    inspect,
    evaluate,
    decide,
    suggest,
    themes,
    export,
    serve,
    example,
    fetch,
    run,
    study,
    ui,
    up,
    down,
    doctor,
):
    _add(getattr(_module, _module.__name__.rpartition(".")[2]))  # the function of the same name
_add(explain.explain, cls=explain.DashedTexts)


def main() -> None:
    app(prog_name="yofo")
