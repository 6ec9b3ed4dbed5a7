"""themes.yaml: the themes as their user has named, merged and described them."""

import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from ruamel.yaml import YAML, YAMLError

from yofo.data.files.plain import TextFile
from yofo.errors import UserError, suggest
from yofo.text.values import as_text

FORMAT = 1
_HEADER = """\
# Rename, delete or add themes, and count by them with `yofo themes MODEL FILE --themes THIS_FILE`.
# To merge two, give them one name. A new one needs only a name, and gains from a description and examples.
"""


class Definition(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True)

    name: str = Field(min_length=1)
    label: str | None = Field(default=None, alias="class")  # with none, it holds for every class
    description: str = ""
    examples: list[str] = []
    general: bool = False  # it is blame or praise that names no subject

    @field_validator("name", "label", "description", mode="before")
    @classmethod
    def _needs_no_quotes(cls, given: Any) -> Any:
        return given if isinstance(given, list | dict) else " ".join(as_text(given).split())

    @field_validator("examples", mode="before")
    @classmethod
    def _each_is_a_text(cls, given: Any) -> Any:
        texts = given if isinstance(given, list) else [given]
        return [
            text if isinstance(text, dict) else as_text(text)
            for text in texts
            if as_text(text).strip()
        ]


def as_yaml(definitions: Sequence[Definition]) -> str:
    yaml, written = YAML(), io.StringIO()
    yaml.width = 4096
    themes = [one.model_dump(by_alias=True, exclude_defaults=True) for one in definitions]
    yaml.dump({"format_version": FORMAT, "themes": themes}, written)
    return _HEADER + written.getvalue()


def read_definitions(path: Path, classes: Sequence[str]) -> list[Definition]:
    """It takes the file as it was written, or a bare list of themes or of their names."""
    if not path.is_file():
        raise UserError(
            f"{path} is no file. Give --themes a themes.yaml, such as an earlier run wrote."
        )
    try:
        # The base loader takes every value as a string, so that a theme may be called "no" or "1.10".
        given = YAML(typ="base").load("".join(TextFile(path, str(path), None).lines()))
    except YAMLError as error:
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
        raise UserError(
            f"{path} is not valid YAML near line {line}. Check its indentation, and "
            "put quotes around a text with a colon."
        ) from error
    if isinstance(given, dict) and given.get("format_version", str(FORMAT)) != str(FORMAT):
        raise UserError(
            f"{path} has format {given['format_version']}, and this YOFO reads {FORMAT}. Upgrade YOFO."
        )
    items = given.get("themes") if isinstance(given, dict) else given
    if not (isinstance(items, list) and items):
        raise UserError(
            f"{path} lists no theme. Write each as a line such as `- name: late delivery`."
        )
    definitions = [_definition(item, f"Theme {n} of {path}") for n, item in enumerate(items, 1)]
    for label in Counter(one.label for one in definitions).keys() - {None, "", *classes}:
        raise UserError(
            f"{path} names the class {label!r}, which the model lacks. {suggest(str(label), classes)}"
        )
    return definitions


def _definition(item: Any, where: str) -> Definition:
    try:
        return Definition.model_validate({"name": item} if isinstance(item, str) else item)
    except ValidationError as error:
        first = error.errors()[0]
        key = f"its {first['loc'][0]!r}" if first["loc"] else "it"
        raise UserError(
            f"{where} cannot be read, because of {key}. A theme has a name, and may have a class, a description "
            "and a list of examples. Put quotes around a text with a colon."
        ) from error
