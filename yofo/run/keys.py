"""The keys of the settings, and plain messages for those that are wrong."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from yofo.errors import UserError, suggest
from yofo.registry import train_schemas
from yofo.run.params import Params

SECTIONS = ("prepare", "train", "extract", "retrain", "evaluate", "publish")
Schema = TypeVar("Schema", bound=BaseModel)


def fields_by_key() -> dict[str, FieldInfo]:
    """Every key of any method, such as train.sparsity, with its field."""
    fields = {name: Params.model_fields[name] for name in ("preset", "seed")}
    for section in SECTIONS:
        schemas: Any = train_schemas().values() if section == "train" else []
        for schema in schemas or [Params.model_fields[section].annotation]:
            fields |= {
                f"{section}.{name}": field
                for name, field in schema.model_fields.items()
                if not field.exclude
            }
    return fields


def in_section(section: str, values: Mapping[str, Any]) -> dict[str, Any]:
    prefix = f"{section}."
    return {key.removeprefix(prefix): v for key, v in values.items() if key.startswith(prefix)}


def require_known(given: Mapping[str, Any]) -> None:
    known = fields_by_key()
    for key in given.keys() - known.keys():
        # A key in the wrong section is more likely meant than one that is spelt alike.
        moved = [name for name in known if name.split(".")[-1] == key.split(".")[-1]]
        fix = f"Did you mean {' or '.join(moved)}?" if moved else suggest(key, [*SECTIONS, *known])
        raise UserError(f"{key} is not a setting. {fix}")


def validated(schema: type[Schema], values: Mapping[str, Any], *section: str) -> Schema:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        problems: dict[str, str] = {}
        for problem in error.errors():
            key = ".".join(map(str, (*section, *problem["loc"])[:2]))
            problems.setdefault(key, _describe(key, problem))
        raise UserError(" ".join(problems.values())) from None


def _describe(key: str, problem: ErrorDetails) -> str:
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}."
    if problem["type"] == "extra_forbidden":
        return f"{key} has {problem['loc'][-1]!r}, which is not a setting. Remove it."
    meaning, rule = fields_by_key()[key].description, problem["msg"].removeprefix("Input ")
    return f"{key} ({meaning}) is {problem['input']!r}, but {rule}."
