"""A study's file, read and checked."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pipeline.config.params import read_yaml
from yofo.errors import UserError, suggest

_FILES = Path(__file__).parent / "files"
_SHARED_PARTS = Path(__file__).parent / "parts.yaml"

Settings = dict[str, Any]  # by the keys of params.yaml, and "preset"
Values = Annotated[list[Any], Field(min_length=1)]

Seeds = Annotated[list[int], Field(min_length=1)]


class _Checked(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Published(_Checked):
    note: str  # where the figures are from
    sources: list[str]  # the values of prepare.source that they may stand beside
    by: list[str]  # the axes by whose labels `f1` is nested
    f1: dict[Any, Any]

    def figure(self, labels: dict[str, str]) -> float | None:
        branch: Any = self.f1
        for axis in self.by:
            known = {str(k): v for k, v in branch.items()} if isinstance(branch, dict) else {}
            branch = known.get(labels.get(axis, ""))
        return branch if isinstance(branch, int | float) else None


class Study(_Checked):
    claim: str
    scales: dict[str, Annotated[list[dict[str, Values]], Field(min_length=1)]]
    seeds: Seeds = [0, 1, 2]
    seeds_by_scale: dict[str, Seeds] = {}
    set: Settings = {}
    parts: dict[str, Settings] = {}
    figures: dict[str, str] = {}  # a heading, and the key in metrics.json of a fraction
    counts: dict[str, str] = {}  # the same, for a number that is not a fraction
    published: Published | None = None


def study_file(name: str, own_folder: Path | None = None) -> Path:
    """The file of a built-in study, or of one in `own_folder`."""
    folders = filter(None, (_FILES, own_folder))
    files = {path.stem: path for folder in folders for path in folder.glob("*.yaml")}
    if name not in files:
        raise UserError(f"There is no study {name!r}. {suggest(name, sorted(files))}")
    return files[name]


def read_study(path: Path) -> Study:
    try:
        return Study.model_validate(read_yaml(path))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the file"
        raise UserError(
            f"In {path}, {where}: {problem['msg']}. A study has the keys "
            f"{', '.join(Study.model_fields)}, and each scale is a list of grids."
        ) from None


def shared_parts(scale: str) -> dict[str, Settings]:
    """The built-in parts for a scale. A scale that a user defines gets those of `small`."""
    by_scale = read_yaml(_SHARED_PARTS)
    return by_scale.get(scale, by_scale["small"])
