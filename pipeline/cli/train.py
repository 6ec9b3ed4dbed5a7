import shlex
from functools import partial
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
from yofo.atomic import make_folder
from yofo.errors import UserError
from yofo.runtime.text.printable import printable


@with_column_flags
def train(
    data: Annotated[Path, Argument(metavar="FILE", help=f"Labelled texts: {FILE_FORMATS}.")],
    output: Annotated[
        Path, Option(metavar="DIR", help="For model/, metrics.json, report.html and errors.csv.")
    ] = Path("yofo-run"),
    recipe: RecipeName = None,
    assignments: Assignments = None,
    **columns: Any,
) -> None:
    """Train a model on a labelled file, and say how good it is."""
    from yofo.data.own.request import Request
    from yofo.devices import choose_device
    from yofo.report.outputs import ERRORS, REPORT, require_own, write_outputs
    from yofo.report.summary import about_effort, verdict
    from yofo.run.checks import check_one_process
    from yofo.run.in_process import run_all
    from yofo.run.intake import take_in
    from yofo.run.resume import compute_for
    from yofo.run.teach import teach
    from yofo.saving.folder import require_replaceable

    if (output / paths.PARAMS).exists():
        raise UserError(
            f"{output} is a workspace, with results of its own. Choose another --output."
        )
    require_own(output)
    require_replaceable(folder := output / "model")
    # Retraining on the rationales is for research, and takes several times as long as the model.
    given = {"retrain.skip": True} | given_settings(recipe, assignments)
    with take_in(given, Request.of(data, **columns)) as (params, _, splits, _):
        assert splits is not None
    check_one_process(params)
    make_folder(output, "Choose another --output.")
    splits = teach(splits, params)
    with compute_for(splits, params, choose_device(params.device), progress=True) as compute:
        model, findings = run_all(splits, params, compute)
    write_outputs(findings, output, also=partial(model.save_pretrained, folder))
    lines = ["", *filter(None, [findings.settings["model.choice"]])]
    lines += [f"It learnt from {findings.settings['model.supervision']}."] * bool(
        findings.settings["model.marked"]
    )
    mistakes = f" and its mistakes in {output / ERRORS}" if findings.errors[1:] else ""
    lines += [
        *(f"Warning: {warning}" for warning in findings.warnings),
        *verdict(findings),
        *about_effort(findings),
    ]
    lines += [
        f"Next, read its highlights in {output / REPORT}{mistakes}, or try it:",
        f'  yofo explain {shlex.quote(str(folder))} "A text of your own."'
        + ' --query "Its query"' * bool(model.query_column),
    ]
    print(printable("\n".join(lines)))
