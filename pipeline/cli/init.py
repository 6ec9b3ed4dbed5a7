import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pipeline.cli.options import (
    FILE_FORMATS,
    Assignments,
    RecipeName,
    given_settings,
    with_column_flags,
)
from pipeline.workspace import paths
from yofo.errors import log
from yofo.run.presets import PRESETS


@with_column_flags
def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    preset: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help=f"{', '.join(PRESETS)}; demo, the default, is synthetic.",
            autocompletion=lambda: list(PRESETS),
        ),
    ] = None,
    recipe: RecipeName = None,
    assignments: Assignments = None,
    data: Annotated[
        Path | None, Option(metavar="FILE", help=f"Your own labelled data: {FILE_FORMATS}.")
    ] = None,
    dry_run: Annotated[
        bool,
        Option("--dry-run", help="List every setting and where its value is from; make nothing."),
    ] = False,
    **columns: Any,
) -> None:
    """Make a workspace, ready for `dvc repro`."""
    from pipeline.config.params_file import listing, new_workspace
    from pipeline.workspace.create import require_creatable
    from pipeline.workspace.links import where_to_get
    from yofo.data.own.request import Request
    from yofo.data.sources import source_of
    from yofo.run.intake import take_in

    given = given_settings(recipe, assignments) | ({"preset": preset} if preset else {})
    if not dry_run:
        require_creatable(folder)
    with take_in(given, Request.of(data, **columns)) as intake:
        if dry_run:
            print(listing(intake.params))
            return
        missing, settings = new_workspace(folder, intake), intake.params.prepare
    log.info("Made %s for %s in %s.", folder, settings.aspect, source_of(settings).description)
    if missing:
        log.warning("It cannot run yet. %s", where_to_get(missing, settings))
    if intake.splits:
        for warning in intake.splits.warnings:
            log.warning("Warning: %s", warning)
        log.info("The run reads its own copy of the data, in %s.", folder / paths.INPUTS)
    log.info("Next: cd %s && dvc repro", shlex.quote(str(folder)))
