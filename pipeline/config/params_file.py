"""Writing a new params.yaml, with each key that applies and what it means."""

import json
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from ruamel.yaml import YAMLError

from pipeline.config.params import described_keys, flat_params, parse_yaml, unknown_key, validate
from pipeline.config.presets import FOR_RECIPE, FOR_SMALL_ENCODER, PRESETS, Choice, Preset
from pipeline.config.sections import Params
from yofo.encoder.language import SMALL_ENCODER
from yofo.errors import UserError, suggest
from yofo.methods.recipes import RECIPE_KEYS, RECIPES
from yofo.methods.registry import recipe_of, train_settings

_RECIPE_KEYS = [f"train.{name}" for name in RECIPE_KEYS]
_NAMES = [f"publish.{name}" for name in ("experiment", "run_name", "register_as", "alias")]
_PLAIN_STRING = re.compile(r"[A-Za-z][\w./-]*")
_NOT_FOR_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\ud800-\udfff]")
_COMMENT_COLUMN = 34


def choose(preset: str | Preset, recipe: str | None, assignments: Sequence[str]) -> Preset:
    """The value of every key that applies: the default, then the preset's, then the command line's."""
    if isinstance(preset, str) and preset not in PRESETS:
        raise UserError(f"There is no preset {preset!r}. {suggest(preset, PRESETS)}")
    name, values = (preset, PRESETS[preset]) if isinstance(preset, str) else ("", preset)
    given = dict(map(_assignment, assignments)) | (
        {"train.recipe": Choice(recipe)} if recipe else {}
    )
    usual, asked = (recipe_of(_nested(one).get("train", {})) for one in (values, values | given))
    if asked != usual:  # the preset's values for these keys were meant for its own recipe
        values = {key: choice for key, choice in values.items() if key not in _RECIPE_KEYS}
    values = values | FOR_RECIPE.get((name, asked or ""), {})
    if given.get("train.encoder", Choice(SMALL_ENCODER)).value == SMALL_ENCODER:
        values |= FOR_SMALL_ENCODER.get((name, asked or ""), {})
    return {
        key: values.get(key, Choice(None if key in _RECIPE_KEYS else default))
        for key, default in flat_params(as_params(values | given)).items()
    } | given


def parse_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    return {key: choice.value for key, choice in map(_assignment, assignments)}


def as_assignments(values: dict[str, Any]) -> list[str]:
    return [f"{key}={json.dumps(v, ensure_ascii=False, default=str)}" for key, v in values.items()]


def as_params(chosen: Preset) -> Params:
    return validate(_nested(chosen), "In the settings")


def render(chosen: Preset) -> str:
    """It has the keys of the chosen method alone."""
    params, descriptions = as_params(chosen), dict(described_keys())
    # What a null stands for, under each recipe or under this baseline.
    fallbacks = [train_settings(method=params.train.method)]
    if recipe_of(params.train.model_dump()):
        recipes = [name for name in RECIPES if RECIPES[name].values]
        fallbacks = [train_settings(recipe=name, encoder=params.train.encoder) for name in recipes]
    shown = f"({' | '.join(one.name for one in fallbacks)})"
    lines = [
        "# Everything that changes a result. After an edit, `dvc repro` reruns what it affects."
    ]
    for section, group in groupby(flat_params(params), lambda key: key.rpartition(".")[0]):
        lines += ["", f"{section}:"] if section else []
        keys = sorted(group, key=lambda key: key not in ("train.recipe", "train.method"))
        lines += [_line(k, chosen[k], descriptions[k]) for k in keys if k not in _RECIPE_KEYS]
        if nullable := [key for key in keys if key in _RECIPE_KEYS]:
            lines.append(f"  # From here on, null takes the value that is shown for {shown}.")
        for key in nullable:
            values = (
                flat.get(key.removeprefix("train."), "unused") for flat in map(dict, fallbacks)
            )
            described = f"{descriptions[key]} ({' | '.join(map(_scalar, values))})"
            lines.append(_line(key, chosen[key], described))
    return "\n".join(lines) + "\n"


def _nested(chosen: Preset) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, choice in chosen.items():
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = choice.value
    return nested


def _line(key: str, choice: Choice, description: str) -> str:
    section, _, name = key.rpartition(".")
    assignment = f"{'  ' if section else ''}{name}: {_scalar(choice.value)}"
    origin = f" [{choice.origin}]" if choice.origin else ""
    return f"{assignment:<{_COMMENT_COLUMN - 2}}  # {description}{origin}"


def _scalar(value: object) -> str:
    if isinstance(value, str) and _PLAIN_STRING.fullmatch(value) and parse_yaml(value) == value:
        return value
    # With a dot, 3e-05 is a number to YAML 1.1 parsers too.
    written = json.dumps(value, ensure_ascii=False, default=str)
    written = _NOT_FOR_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", written)
    return re.sub(r"^(\d)e", r"\1.0e", written)


def _assignment(text: str) -> tuple[str, Choice]:
    key, equals, value = text.partition("=")
    if not equals:
        raise UserError(f"--set {text} has no value. Write it as --set KEY=VALUE.")
    if key not in dict(described_keys()):
        raise UserError(unknown_key(key))
    try:
        parsed = parse_yaml(value)
    except YAMLError:
        parsed = value
    # A name such as 2024 or "try: 2" is no number and no mapping.
    return key, Choice(
        value if key in _NAMES and value != "null" and not value.startswith(("'", '"')) else parsed
    )
