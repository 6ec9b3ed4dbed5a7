"""Reading params.yaml, and saying plainly what is wrong with it."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import flatten_dict
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML, YAMLError

from pipeline.config.sections import Params
from pipeline.workspace import paths
from yofo.errors import UserError, suggest
from yofo.methods.registry import train_fields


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
    params = validate(read_yaml(path), f"In {path}")
    if params.publish.log_texts and workspace_format(path.parent) == 1:
        # In format 1, `yofo init` wrote true into every workspace, so it is nobody's choice.
        unchosen = params.publish.model_copy(update={"log_texts": None})
        return params.model_copy(update={"publish": unchosen})
    return params


def workspace_format(workspace: Path = Path()) -> int:
    graph = workspace / paths.GRAPH
    text = graph.read_text(encoding="utf-8") if graph.exists() else ""
    found = re.search(r"^[^#\n]*workspace_format: *(\d+)", text, re.MULTILINE)
    return int(found[1]) if found else paths.WORKSPACE_FORMAT


def validate(given: object, where: str) -> Params:
    try:
        return Params.model_validate(given)
    except ValidationError as error:
        problems = {_key(problem): _describe(problem) for problem in reversed(error.errors())}
        raise UserError(f"{where}: {' '.join(reversed(problems.values()))}") from None


def flatten(nested: Mapping[str, Any], depth: int | None = None) -> dict[str, Any]:
    """With the keys joined by dots, down to `depth`."""
    return flatten_dict.flatten(nested, "dot", max_flatten_depth=depth)


def flat_params(params: Params, sections: Collection[str] | None = None) -> dict[str, Any]:
    """By the keys of params.yaml. A value that is itself a mapping stays whole."""
    return flatten(params.model_dump(include=None if sections is None else set(sections)), depth=2)


def described_keys(
    section: type[BaseModel] = Params, prefix: str = ""
) -> Iterator[tuple[str, str]]:
    for name, field in section.model_fields.items():
        if name == "train":  # the keys of all methods
            yield from ((f"train.{key}", own.description) for key, own in train_fields().items())
        elif isinstance(field.default, BaseModel):
            yield from described_keys(type(field.default), f"{name}.")
        else:
            yield f"{prefix}{name}", field.description or ""


def unknown_key(key: str) -> str:
    keys = [name for name, _ in described_keys()]
    # A key in the wrong section is more likely meant than one that is spelt alike.
    moved = [name for name in keys if name.split(".")[-1] == key.split(".")[-1]]
    fix = (
        f"Did you mean {' or '.join(moved)}?"
        if moved
        else suggest(key, [*Params.model_fields, *keys])
    )
    return f"{key} is not a setting. {fix}"


def _key(problem: ErrorDetails) -> str:
    return ".".join(map(str, problem["loc"][:2]))


def _describe(problem: ErrorDetails) -> str:
    key = _key(problem)
    if problem["type"] == "extra_forbidden":
        return unknown_key(key)
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}."
    if problem["type"] == "model_type":
        return f"{key or 'the file'} should hold lines of `key: value`."
    meaning = dict(described_keys()).get(key)
    return (
        f"{key} ({meaning}) is {problem['input']!r}, but {problem['msg'].removeprefix('Input ')}."
    )
