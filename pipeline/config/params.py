"""Reading settings from params.yaml and from the command line."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from pipeline.config.migrations import migrated
from pipeline.workspace import paths
from yofo.errors import UserError
from yofo.run.keys import SECTIONS
from yofo.run.params import Params
from yofo.run.resolve import resolve

_NAMES = [f"publish.{name}" for name in ("experiment", "run_name", "register_as", "alias")]


def parse_yaml(text: str) -> Any:
    """YAML 1.2, as DVC reads it, where 1e-4 is a number."""
    return YAML(typ="safe", pure=True).load(text)


def read_yaml(path: Path) -> Any:
    try:
        return parse_yaml(path.read_text(encoding="utf-8"))
    except OSError as error:
        raise UserError(f"{path} cannot be read ({error.strerror}). Check its name.") from error
    except (YAMLError, UnicodeDecodeError) as error:
        cause = " ".join(str(error).split())
        raise UserError(f"{path} is not valid YAML in UTF-8: {cause}") from error


def load_params(path: Path = paths.PARAMS) -> Params:
    if not path.exists():
        fix = "Change to a workspace, or make one with `yofo init DIR`."
        raise UserError(f"There is no {path} here. {fix}")
    content, version = read_yaml(path), workspace_format(path.parent)
    try:
        return resolve(migrated(flat_keys(content), version, path.parent))
    except UserError as error:
        raise UserError(f"In {path}: {error}") from None


def has_teach_stage() -> bool:
    """The graphs of formats 1 to 3 have none."""
    return "teach" in _graph(Path()).get("stages", {})


def _graph(workspace: Path) -> Any:
    return ((workspace / paths.GRAPH).exists() and read_yaml(workspace / paths.GRAPH)) or {}


def workspace_format(workspace: Path = Path()) -> int:
    variables = [one for one in _graph(workspace).get("vars", []) if isinstance(one, dict)]
    version = next(filter(None, (one.get("workspace_format") for one in variables)), None)
    if version and version > paths.WORKSPACE_FORMAT:
        raise UserError(
            f"This workspace has format {version}, and this YOFO reads up to {paths.WORKSPACE_FORMAT}. Upgrade YOFO."
        )
    return version or paths.WORKSPACE_FORMAT


def flat_keys(content: object) -> dict[str, Any]:
    """From the nested form of params.yaml to keys such as train.epochs."""
    if not isinstance(content, dict):
        raise UserError("the file should hold lines of `key: value`.")
    given = {str(name): value for name, value in content.items() if name not in SECTIONS}
    for name in filter(content.__contains__, SECTIONS):
        if not isinstance(content[name], dict):
            raise UserError(f"{name} should hold lines of `key: value`.")
        given |= {f"{name}.{key}": value for key, value in content[name].items()}
    return given


def parse_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    """From the KEY=VALUE of --set."""
    given = {}
    for key, equals, text in (assignment.partition("=") for assignment in assignments):
        if not equals:
            raise UserError(f"--set {key} has no value. Write it as --set KEY=VALUE.")
        # A name such as 2024 or "try: 2" is no number and no mapping.
        is_name = key in _NAMES and text != "null" and not text.startswith(("'", '"'))
        try:
            given[key] = text if is_name else parse_yaml(text)
        except YAMLError:
            given[key] = text
    return given
