"""`yofo init` and `yofo fetch`: making a workspace, and getting its data."""

import logging
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

from configobj import ConfigObj

from pipeline.config.forecast import forecast
from pipeline.config.own_data import Request, take_in
from pipeline.config.params import load_params
from pipeline.config.params_file import as_params, choose, render
from pipeline.config.validation import check_fit
from pipeline.process.entry import log
from pipeline.workspace import paths
from pipeline.workspace.links import (
    link_code,
    link_inputs,
    make_inputs_folder,
    shipped_file,
    where_to_get,
)
from yofo.data.download import download
from yofo.data.sources import source_of
from yofo.errors import UserError

_IGNORED = (
    "/.yofo/",
    "/artifacts/",
    "/checkpoints/",
    "/data/",
    "/metrics.json",
    "/mlflow.db*",
    "/mlruns/",
    "/dvc_plots/",
)


def init(
    folder: Path,
    preset: str | None,
    recipe: str | None,
    assignments: Sequence[str],
    request: Request | None = None,
    quietly: bool = False,
) -> None:
    existed = folder.exists()
    if existed and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists and is not an empty folder. Choose a new name.")
    if not shutil.which("git"):
        raise UserError("A workspace is a git repository, and git is not installed. Install it.")
    if request and preset:
        raise UserError("A preset brings its own data. Leave out either --preset or --data.")
    with ExitStack() as stack:
        own = stack.enter_context(take_in(request, recipe, assignments)) if request else None
        chosen = own.chosen if own else choose(preset or "demo", recipe, assignments)
        for key in ("train.encoder", "retrain.encoder", "train.word_vectors"):
            # A relative path is meant from here, and the stages run in the workspace.
            if isinstance(name := chosen[key].value, str) and name and Path(name).exists():
                chosen[key] = chosen[key]._replace(value=str(Path(name).resolve()))
        params = as_params(chosen)
        check_fit(params)
        _make(folder, render(chosen), own.files if own else {})
    link_code(folder)
    missing = link_inputs(folder, params.prepare)
    if quietly:
        return
    data = source_of(params.prepare).description
    log.info("Made %s for %s in %s.", folder, params.prepare.aspect, data)
    if missing:
        log.warning("It cannot run yet. %s", where_to_get(missing, params.prepare))
    if own:
        log.info("The run reads its own copy of the data, in %s.", folder / paths.INPUTS)
        log.info(forecast(params, *own.texts))
    log.info("Next: cd %s && dvc repro", shlex.quote(str(folder)))


def _make(folder: Path, params_text: str, inputs: dict[str, Path]) -> None:
    """All of the workspace, or none of it."""
    existed = folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"{folder} cannot be made ({error.strerror}). Choose another place."
        ) from error
    try:
        _fill(folder, params_text)
        for name, path in inputs.items():
            shutil.copyfile(path, make_inputs_folder(folder) / name)
    except BaseException:
        for entry in folder.iterdir() if existed else [folder]:
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        raise


def _fill(folder: Path, params_text: str) -> None:
    from dvc.repo import Repo

    _git(folder, "init", "--quiet")
    logging.getLogger("dvc").setLevel(logging.WARNING)
    Repo.init(str(folder.resolve())).close()
    sections: dict[str, dict[str, object]] = {"core": {"analytics": False, "check_update": False}}
    if remote := os.environ.get("YOFO_DVC_REMOTE"):
        if urlsplit(remote).password:
            raise UserError("YOFO_DVC_REMOTE goes into git. Take the password out of it.")
        sections["core"]["remote"], sections['remote "store"'] = "store", {"url": remote}
    _configure(folder / ".dvc/config", sections)
    files = {
        paths.PARAMS: params_text,
        paths.GRAPH: shipped_file(paths.GRAPH.name, "graph.yaml").read_text(encoding="utf-8"),
        Path(".gitignore"): "\n".join(_IGNORED) + "\n",
        Path(".dvcignore"): "__pycache__\n",
    }
    for path, text in files.items():
        (folder / path).write_text(text, encoding="utf-8")
    commit(folder, "Make a YOFO workspace")  # `dvc exp run` needs one


def share_cache(folder: Path, cache: Path) -> None:
    _configure(folder / ".dvc/config.local", {"cache": {"dir": str(cache)}})


def _configure(file: Path, sections: dict[str, dict[str, object]]) -> None:
    """DVC reads UTF-8, but its own writer refuses a path with an accent."""
    config = ConfigObj(str(file), encoding="utf-8", indent_type="    ")
    config.merge(sections)
    config.write()


def commit(folder: Path, message: str) -> None:
    """It must not need the user's identity, keys or hooks."""
    _git(folder, "add", "--all")
    identity = ("-c", "user.name=YOFO", "-c", "user.email=yofo@localhost")
    options = ("--quiet", "--no-gpg-sign", "--no-verify", "--allow-empty")
    _git(folder, *identity, "commit", *options, "-m", message)


def _git(folder: Path, *arguments: str) -> None:
    done = subprocess.run(
        ["git", *arguments], cwd=folder, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise UserError(f"git failed in {folder}: {done.stderr.strip()}")


def fetch(agreed: bool) -> None:
    settings = load_params().prepare
    link_code(Path())
    missing = link_inputs(Path(), settings)
    if not missing:
        log.info("Every input is in %s/.", paths.INPUTS)
        return
    if not all(file.url for file in missing):
        raise UserError(where_to_get(missing, settings))
    log.info("%s\n%s", source_of(settings).terms, "\n".join(f"  {file.url}" for file in missing))
    if not agreed and not _confirmed():
        raise UserError("Nothing was downloaded. To accept these terms, run `yofo fetch --yes`.")
    for file in missing:
        assert file.url is not None
        download(file.url, paths.INPUTS / file.path, file.sha256)


def _confirmed() -> bool:
    if not sys.stdin.isatty():
        return False
    print("Download these files? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
