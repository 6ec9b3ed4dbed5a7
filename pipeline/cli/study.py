import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pipeline.cli.options import Assignments
from pipeline.services.plan import Home, runs_at_once
from yofo.atomic import make_folder
from yofo.errors import log
from yofo.runtime.text.printable import printable


def study(
    name: Annotated[
        str,
        Argument(
            metavar="NAME", help="A built-in study, such as skew, or a .yaml file of your own."
        ),
    ],
    scale: Annotated[
        str, Option(metavar="NAME", help="small for a CPU; paper for GPUs; masking also has demo.")
    ] = "small",
    assignments: Assignments = None,
    output: Annotated[
        Path | None, Option(metavar="DIR", help="For the table and the plot.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check and list the cells, and run none.")
    ] = False,
) -> None:
    """Run a grid of pipeline runs, and make its table."""
    from pipeline.config.params import parse_assignments
    from pipeline.flows.embedded import embed_prefect, run_flow
    from pipeline.studies.cells import distinct_runs, expand
    from pipeline.studies.declaration import read_study, study_file
    from pipeline.studies.outputs import open_store, provenance
    from pipeline.studies.readiness import describe_runs, require_data
    from pipeline.tracking.server import database_uri

    os.environ["YOFO_HOME"] = os.environ.get("YOFO_HOME") or "yofo-studies"
    home, is_file = Home.from_environment(), name.endswith((".yaml", ".yml"))
    path = Path(name) if is_file else study_file(name, home.studies)
    overrides = parse_assignments(assignments or [])
    cells = expand(read_study(path), scale, overrides)
    log.info("%s", describe_runs(path.stem, scale, cells, home))
    if dry_run:
        print(printable("\n".join(cell.title for cell in cells)))
        return
    require_data(run for _, run in distinct_runs(cells).values())
    output = (output or home.results / scale).resolve()
    make_folder(home.top)
    make_folder(output)
    about = provenance(scale)
    _split_cpus()
    if not os.environ.get("MLFLOW_TRACKING_URI"):
        os.environ["MLFLOW_TRACKING_URI"] = database_uri(home.top)
        os.environ.setdefault("MLFLOW_ARTIFACTS_DESTINATION", (home.top / "mlruns").as_uri())
        open_store(home.top)  # parallel runs would race to create the database
    embed_prefect(home.top)
    from pipeline.flows.study import local_study

    table = output / f"{path.stem}.md"
    earlier = table.stat().st_mtime_ns if table.exists() else None
    try:
        run_flow(lambda: local_study(path.resolve(), overrides, about, output, return_state=True))
    finally:
        if table.exists() and table.stat().st_mtime_ns != earlier:
            print(printable(table.read_text(encoding="utf-8")))
            log.info("The table and its plot are in %s.", output)


def _split_cpus() -> None:
    """Divide the CPUs among parallel runs, since each one's local Ray would take them all."""
    if os.environ.get("RAY_ADDRESS"):
        return
    os.environ["YOFO_RUNS_AT_ONCE"] = os.environ.get("YOFO_RUNS_AT_ONCE") or "1"
    if runs_at_once() > 1:
        import joblib

        each = str(max(1, joblib.cpu_count() // runs_at_once()))
        os.environ |= {"LOKY_MAX_CPU_COUNT": each, "OMP_NUM_THREADS": each}
