"""Where a study's table goes: four files, and a run in MLflow."""

import json
import os
import platform
import re
import tempfile
from contextlib import chdir, suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from pipeline.distributed.resources import this_machine
from pipeline.studies.cells import EXPERIMENT
from pipeline.studies.formats import as_csv, as_latex, as_markdown
from pipeline.studies.plot import draw
from pipeline.studies.table import StudyTable
from pipeline.tracking.store import Store
from pipeline.workspace.git import git
from pipeline.workspace.links import CODE_ROOT
from yofo import __version__
from yofo.atomic import write_text
from yofo.errors import UserError
from yofo.run.params import PublishSettings


def provenance(scale: str) -> dict[str, str]:
    return {"scale": scale, "commit": _commit(), "hardware": _hardware()}


def write_files(table: StudyTable, folder: Path) -> None:
    paths = [folder / f"{table.name}.{suffix}" for suffix in ("md", "csv", "tex", "png")]
    for path, form in zip(paths, (as_markdown, as_csv, as_latex), strict=False):
        write_text(path, form(table))
    draw(table, paths[-1])


def open_store(home: Path) -> Store:
    with chdir(home):  # Store puts its lock file under the working directory
        return Store(PublishSettings(experiment=EXPERIMENT))


def log_study(store: Store, table: StudyTable, runs: list[str]) -> None:
    """`runs` are the ids of its pipeline runs, which get a tag with the study's name."""
    # A failed run's message may quote one of the data's texts.
    rows = [replace(row, failure=row.failure and "see its log") for row in table.rows]
    table = replace(table, rows=rows)
    client, scale = store.client, table.about["scale"]
    tags = {"yofo.kind": "study", "yofo.study": table.name, "yofo.commit": table.about["commit"]}
    tags["mlflow.note.content"] = as_markdown(table)[:5000]  # the most that every store takes
    study_run = client.create_run(
        store.experiment, tags=tags, run_name=f"study {table.name} ({scale})"
    )
    store.log_params(study_run.info.run_id, table.about)
    with tempfile.TemporaryDirectory(prefix="yofo-") as folder:
        write_files(table, Path(folder))
        client.log_artifacts(study_run.info.run_id, folder)
    for run in runs:
        client.set_tag(run, "yofo.study." + re.sub(r"[^\w-]", "_", table.name), scale)
    failed = any(row.failure for row in table.rows)
    client.set_terminated(study_run.info.run_id, "FAILED" if failed else "FINISHED")


def _commit() -> str:
    """The commit of YOFO's own code, or its version where the commit is unknown."""
    if (CODE_ROOT / ".git").exists():
        with suppress(UserError):
            changed = git(CODE_ROOT, "status", "--porcelain", "yofo", "pipeline")
            return git(CODE_ROOT, "rev-parse", "--short=12", "HEAD") + " with changes" * bool(
                changed
            )
    with suppress(metadata.PackageNotFoundError, KeyError):
        origin = json.loads(metadata.distribution("yofo").read_text("direct_url.json") or "{}")
        return str(origin["vcs_info"]["commit_id"])[:12]
    return f"version {__version__}"


def _hardware() -> str:
    processor, machine = platform.processor() or platform.machine(), this_machine()
    with suppress(OSError):
        if named := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            processor = named[1]
    computer = f"{processor} (cores: {machine.cpus}, GPUs: {machine.gpus})"
    return f"a Ray cluster, driven from {computer}" if os.environ.get("RAY_ADDRESS") else computer
