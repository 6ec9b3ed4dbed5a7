"""Writing a new params.yaml, with every key and what it means."""

import json
import re
from collections.abc import Sequence
from typing import Any

from ruamel.yaml import YAMLError

from pipeline.config.params import described_keys, flat_params, parse_yaml, unknown_key, validate
from pipeline.config.presets import FOR_RECIPE, PRESETS, Choice, Preset
from yofo.errors import UserError, suggest
from yofo.methods.recipes import RECIPES
from yofo.settings import YOFO, Params

_RECIPE_KEYS = [f"train.{name}" for name in RECIPES["stable"]]
_KINDS = ("train.recipe", "train.method")
_NAMES = [f"publish.{name}" for name in ("experiment", "run_name", "register_as", "alias")]
_PLAIN_STRING = re.compile(r"[A-Za-z][\w./-]*")
_NOT_FOR_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\ud800-\udfff]")
_COMMENT_COLUMN = 34


def choose(preset: str | Preset, recipe: str | None, assignments: Sequence[str]) -> Preset:
    """Every key's value: the default, then the preset's, then the command line's."""
    if isinstance(preset, str) and preset not in PRESETS:
        raise UserError(f"There is no preset {preset!r}. {suggest(preset, PRESETS)}")
    name, values = (preset, PRESETS[preset]) if isinstance(preset, str) else ("", preset)
    from_recipe = dict.fromkeys(_RECIPE_KEYS, Choice(None))
    defaults = {key: Choice(value) for key, value in flat_params(Params()).items()}
    given = dict(map(_assignment, assignments)) | (
        {"train.recipe": Choice(recipe)} if recipe else {}
    )
    chosen = defaults | from_recipe | values
    if any(given.get(key, chosen[key]).value != chosen[key].value for key in _KINDS):
        chosen |= from_recipe  # the preset's values were meant for its own recipe
    chosen_recipe, method = (str((chosen | given)[key].value) for key in _KINDS)
    return chosen | (FOR_RECIPE.get((name, chosen_recipe), {}) if method == YOFO else {}) | given


def parse_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    return {key: choice.value for key, choice in map(_assignment, assignments)}


def as_assignments(values: dict[str, Any]) -> list[str]:
    return [f"{key}={json.dumps(v, ensure_ascii=False, default=str)}" for key, v in values.items()]


def as_params(chosen: Preset) -> Params:
    nested: dict[str, Any] = {}
    for key, choice in chosen.items():
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = choice.value
    return validate(nested, "In the settings")


def render(chosen: Preset) -> str:
    lines = [
        "# Everything that changes a result. After an edit, `dvc repro` reruns what it affects."
    ]
    descriptions = dict(described_keys())
    sections = dict.fromkeys(key.rpartition(".")[0] for key in descriptions)
    for section in sections:
        keys = [key for key in descriptions if key.rpartition(".")[0] == section]
        lines += ["", f"{section}:"] if section else []
        for key in sorted(keys, key=lambda key: (key in _RECIPE_KEYS, key != "train.recipe")):
            if key in _RECIPE_KEYS and "  # From here" not in "".join(lines):
                lines.append(
                    f"  # From here on, null takes the recipe's value, shown as ({' | '.join(RECIPES)})."
                )
            lines.append(_line(key, chosen[key], descriptions[key]))
    return "\n".join(lines) + "\n"


def _line(key: str, choice: Choice, description: str) -> str:
    section, _, name = key.rpartition(".")
    if key in _RECIPE_KEYS:
        description += f" ({' | '.join(_scalar(recipe[name]) for recipe in RECIPES.values())})"
    if choice.origin:
        description += f" [{choice.origin}]"
    assignment = f"{'  ' if section else ''}{name}: {_scalar(choice.value)}"
    return f"{assignment:<{_COMMENT_COLUMN - 2}}  # {description}"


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
