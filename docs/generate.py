"""Writes the reference pages that come from the code: python docs/generate.py"""

import inspect
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import typer

import yofo
from pipeline.cli import app
from pipeline.config.params_file import as_yaml
from yofo.registry import train_schemas
from yofo.run.keys import fields_by_key

FOLDER = Path(__file__).parent / "reference"
_NOTE = "<!-- docs/generate.py writes this page from the code. -->"
_CLASSES = (
    *("RationaleClassifier", "RationaleRegressor", "Rationalizer", "Explanations", "Explanation"),
    *("AspectExplanation", "ScoreExplanation", "LabelExplanation", "ScoredSpan", "WeightedWord"),
    *("Themes", "Theme", "Quote", "UserError"),
)


def _cell(text: object) -> str:
    return " ".join(str(text).split()).replace("|", "\\|").replace("<", "&lt;").replace("[", "\\[")


def commands() -> Iterator[str]:
    yield "# Commands\n"
    yield "A mistake ends with a non-zero status and one message. Progress and logs go to standard error."
    yield "A flag that takes one value is refused if it is given twice. `yofo --install-completion` sets up your shell."
    group: Any = typer.main.get_command(app)
    for name, command in sorted(group.commands.items()):
        arguments = [one for one in command.params if one.param_type_name == "argument"]
        usage = " ".join(["yofo", name, *(one.metavar or one.name.upper() for one in arguments)])
        yield f"\n## `yofo {name}`\n\n{command.help}\n\n```sh\n{usage}\n```"
        with typer.Context(command) as context:
            records = [record for one in command.params if (record := one.get_help_record(context))]
        yield from ["\n| takes | which is |\n| --- | --- |"] * bool(records)
        for flag, meaning in records:
            shown = re.sub(r" <(?:str|path|list\[\w+\])>$", "", flag).replace("|", ", ")
            yield f"| `{shown}` | {_cell(meaning)} |"


def settings() -> Iterator[str]:
    yield "# Settings\n"
    yield "These are the keys of `params.yaml` and of `--set`."
    yield "A [preset or a recipe](../concepts/pipeline.md#settings) may"
    yield "replace a default, and `yofo init --dry-run` shows each value that is in force, with its origin."
    schemas, fields = train_schemas(), fields_by_key()

    def section_of(key: str) -> str:
        return key.rpartition(".")[0]

    for section, keys in groupby(sorted(fields, key=section_of), section_of):
        yield f"\n## {f'`{section}`' if section else 'At the top'}\n"
        yield "| key | default | meaning |" + " methods |" * (is_train := section == "train")
        yield "| --- " * (3 + is_train) + "|"
        for key in keys:
            by_method = {
                method: as_yaml(field.default)
                for method, schema in schemas.items()
                if is_train and (field := schema.model_fields.get(key.partition(".")[2]))
            }
            methods = [*by_method]
            default = _defaults(by_method) if methods else f"`{as_yaml(fields[key].default)}`"
            readers = (
                f" {'all' if len(methods) == len(schemas) else ', '.join(methods)} |" * is_train
            )
            yield f"| `{key}` | {default} | {_cell(fields[key].description)} |{readers}"


def _defaults(by_method: dict[str, str]) -> str:
    """One value, or each value with the methods that have it."""
    methods: dict[str, list[str]] = {}
    for method, value in by_method.items():
        methods.setdefault(f"`{value}`", []).append(method)
    if len(methods) == 1:
        return next(iter(methods))
    return "; ".join(f"{value} for {', '.join(names)}" for value, names in methods.items())


def python() -> Iterator[str]:
    yield "# Python\n\nEach of these names can be imported from `yofo`."
    for name in _CLASSES:
        kind = getattr(yofo, name)
        yield f"\n## `{name}`\n"
        if hasattr(kind, "fit"):  # only an estimator is made by calling it
            yield f"```python\n{name}{_signature(kind)}\n```\n"
        yield _docstring(kind)
        if fields := [*inspect.get_annotations(kind)] * ("Attributes:" not in kind.__doc__):
            yield f"\nIts fields are {', '.join(f'`{field}`' for field in fields)}."
        for member in _PUBLIC.get(name, "").split():
            value = inspect.getattr_static(kind, member)
            call = getattr(value, "__func__", value)
            yield f"\n### `{name}.{member}`\n"
            if inspect.isfunction(call):
                yield f"```python\n{member}{_signature(call)}\n```\n"
            yield _docstring(call)


_PUBLIC = {
    "RationaleClassifier": "fit predict predict_proba score explain save_pretrained",
    "RationaleRegressor": "fit predict predict_interval explain save_pretrained",
    "Rationalizer": "from_pretrained save_pretrained certified aspects text_columns query_column "
    "explain predict suggest themes",
    "Explanations": "to_pandas",
    "Explanation": "empty to_dict",
    "AspectExplanation": "spans word_scores drop_layers probabilities words",
    "Theme": "rows quotes to_dict",
}


def _signature(call: Any) -> str:
    methods = [
        one
        for one in inspect.signature(call).parameters.values()
        if one.name not in ("self", "cls")
    ]
    return str(inspect.Signature([one.replace(annotation=one.empty) for one in methods]))


def _docstring(value: Any) -> str:
    """A section such as "Args:" becomes a list."""
    text = re.sub(r"\n {8}", " ", inspect.cleandoc(value.__doc__))
    text = re.sub(r"(?m)^ {4}(\w+): ", r"- `\1`: ", text).replace("Args:", "Arguments:")
    return re.sub(r"(?m)^(Arguments|Attributes|Returns):\n(?: {4})?", r"**\1**\n\n", text)


def pages() -> dict[Path, str]:
    return {
        FOLDER / f"{page.__name__}.md": "\n".join([_NOTE, "", *page(), ""])
        for page in (commands, settings, python)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
