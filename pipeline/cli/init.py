import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pipeline.cli.options import FILE_FORMATS, Assignments, with_column_flags
from pipeline.config.presets import PRESETS
from pipeline.workspace import paths
from yofo.errors import UserError, log
from yofo.methods.recipes import RECIPES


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
    recipe: Annotated[
        str | None,
        Option(metavar="NAME", help=", ".join(RECIPES), autocompletion=lambda: list(RECIPES)),
    ] = None,
    assignments: Assignments = None,
    data: Annotated[
        Path | None, Option(metavar="FILE", help=f"Your own labelled data: {FILE_FORMATS}.")
    ] = None,
    **columns: Any,
) -> None:
    """Make a workspace, ready for `dvc repro`."""
    from pipeline.config.forecast import forecast
    from pipeline.config.new_workspace import new_workspace
    from pipeline.config.own_data import Request, take_in
    from pipeline.config.params_file import choose
    from pipeline.workspace.create import require_creatable
    from pipeline.workspace.links import where_to_get
    from yofo.data.sources import source_of

    request, assignments = Request.of(data, **columns), assignments or []
    require_creatable(folder)
    if request and preset:
        raise UserError("A preset brings its own data. Leave out either --preset or --data.")
    with ExitStack() as stack:
        own = stack.enter_context(take_in(request, recipe, assignments)) if request else None
        chosen = own.chosen if own else choose(preset or "demo", recipe, assignments)
        params, missing = new_workspace(folder, chosen, own.files if own else {})
    source = source_of(params.prepare).description
    log.info("Made %s for %s in %s.", folder, params.prepare.aspect, source)
    for note in params.train.notes():
        log.warning("Note: %s", note)
    if missing:
        log.warning("It cannot run yet. %s", where_to_get(missing, params.prepare))
    if own:
        log.info("The run reads its own copy of the data, in %s.", folder / paths.INPUTS)
        log.info(forecast(params, own.task, *own.texts[1:]))
    log.info("Next: cd %s && dvc repro", shlex.quote(str(folder)))
