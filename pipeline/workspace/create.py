"""Making a workspace on disk: a git repository with DVC, the graph and the settings."""

import logging
import os
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from configobj import ConfigObj

from pipeline.workspace import paths
from pipeline.workspace.git import git
from pipeline.workspace.links import make_inputs_folder, shipped_file
from yofo.atomic import contents, make_folder
from yofo.errors import UserError

_IGNORED = ".yofo/ artifacts/ checkpoints/ data/ metrics.json mlflow.db* mlruns/ dvc_plots/"


def require_creatable(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or contents(folder)):
        raise UserError(f"{folder} exists and is not an empty folder. Choose a new name.")
    if not shutil.which("git"):
        raise UserError("A workspace is a git repository, and git is not installed. Install it.")


def create_workspace(folder: Path, params_text: str, inputs: dict[str, Path]) -> None:
    """A failure leaves nothing behind. `inputs` are files to copy, by their names in data/."""
    existed = folder.exists()
    make_folder(folder)
    try:
        _fill(folder, params_text)
        for name, path in inputs.items():
            shutil.copyfile(path, make_inputs_folder(folder) / name)
    except BaseException:
        for entry in map(folder.joinpath, contents(folder)) if existed else [folder]:
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        raise


def _fill(folder: Path, params_text: str) -> None:
    from dvc.repo import Repo

    git(folder, "init", "--quiet")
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
        Path(".gitignore"): "".join(f"/{name}\n" for name in _IGNORED.split()),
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
    """Commit everything, without the user's identity, keys or hooks."""
    git(folder, "add", "--all")
    identity = ("-c", "user.name=YOFO", "-c", "user.email=yofo@localhost")
    options = ("--quiet", "--no-gpg-sign", "--no-verify", "--allow-empty")
    git(folder, *identity, "commit", *options, "-m", message)
