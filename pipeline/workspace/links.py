"""Links from a workspace to data and code that lie outside it, since DVC expands no variables."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from pipeline.workspace import paths
from yofo.atomic import atomic_path, write_text
from yofo.data.corpus import InputFile
from yofo.data.own.source import OWN_FILE
from yofo.data.sources import source_of
from yofo.errors import UserError
from yofo.settings import PrepareSettings

CODE_ROOT = Path(__file__).resolve().parents[2]
PACKAGES = ("yofo", "pipeline")


def shipped_file(name: str, packaged_as: str) -> Path:
    """Find a file that a wheel has inside the package, and a checkout at its root."""
    packaged = CODE_ROOT / "pipeline" / packaged_as
    return packaged if packaged.exists() else CODE_ROOT / name


def link_code(workspace: Path) -> None:
    """Link to the packages that are running, so that DVC sees when they change."""
    for package in PACKAGES:
        link = workspace / paths.CODE_LINKS / package
        if link.resolve() != CODE_ROOT / package:
            _link(link, CODE_ROOT / package)


def local_weights(source: str) -> list[Path]:
    """The files of an encoder's folder, or a file of vectors. A hub name has none."""
    path = Path(source).resolve()
    return sorted(file for file in (path.iterdir() if path.is_dir() else [path]) if file.is_file())


def link_weights(sources: Iterable[str]) -> None:
    """Point at the local files that training starts from, so that DVC sees when they change."""
    files = dict.fromkeys(file for source in sources for file in local_weights(source))
    if paths.LINKED.is_file():
        paths.LINKED.unlink()
    shutil.rmtree(paths.LINKED, ignore_errors=True)
    write_text(paths.LINKED / "README.txt", "Delete this folder to have the links renewed.\n")
    for number, file in enumerate(files):
        _link(paths.LINKED / f"{number}-{file.name}", file)


def make_inputs_folder(workspace: Path) -> Path:
    inputs = workspace / paths.INPUTS
    if not (note := inputs / "README.txt").exists():  # DVC warns of an empty folder
        inputs.mkdir(parents=True, exist_ok=True)
        note.write_text("The input files, or links to them. Git ignores this folder.\n")
    return inputs


def link_inputs(workspace: Path, settings: PrepareSettings) -> list[InputFile]:
    """Link the source's files that the workspace lacks. Returns those that were not found."""
    inputs = make_inputs_folder(workspace)
    missing = []
    for file in source_of(settings).files(settings.aspect):
        if (inputs / file.path).is_file():
            continue
        if source := find_input(workspace, file):
            _link(inputs / file.path, source.resolve())
        else:
            missing.append(file)
    return missing


def find_input(workspace: Path, file: InputFile) -> Path | None:
    folders = [workspace / paths.INPUTS]
    if workspace.resolve() == Path.cwd().resolve():
        folders.append(paths.home() / paths.INPUTS)
    if given := os.environ.get("YOFO_DATA_DIR"):
        folders.append(Path(given).expanduser())
    return next((folder / file.path for folder in folders if (folder / file.path).is_file()), None)


def require_inputs(settings: PrepareSettings) -> None:
    if missing := link_inputs(Path(), settings):
        raise UserError(where_to_get(missing, settings))


def where_to_get(
    missing: list[InputFile], settings: PrepareSettings, in_workspace: bool = True
) -> str:
    if settings.source == OWN_FILE and in_workspace:
        names = " and ".join(file.path for file in missing)
        return f"{names} is missing from {paths.INPUTS}/, which git does not carry. Copy it there."
    them = "it" if len(missing) == 1 else "them"
    folder = os.environ.get("YOFO_DATA_DIR")
    places = [f"{paths.INPUTS}/"] if in_workspace else []
    places += [f"YOFO_DATA_DIR ({Path(folder).absolute()})"] if folder else []
    looked = f", not found in {' or in '.join(places)}" if places else ""
    fetch = (
        f", or run `yofo fetch` in the workspace to download {them}"
        if in_workspace and all(f.url for f in missing)
        else ""
    )
    return (
        f"The source {settings.source} needs {', '.join(file.path for file in missing)}"
        f"{looked}. Set YOFO_DATA_DIR to a folder that holds {them}{fetch}. "
        f"{source_of(settings).terms}"
    )


def _link(link: Path, target: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    if link.is_symlink():
        link.unlink()
    try:
        link.symlink_to(target, target_is_directory=target.is_dir())
    except OSError:  # a file system without links, or an earlier copy
        with atomic_path(link) as draft:
            (shutil.copytree if target.is_dir() else shutil.copyfile)(target, draft)
