"""The presets of presets.yaml: named sets of values, each with a word on where it comes from."""

from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML

_DECLARED = YAML(typ="safe", pure=True).load(Path(__file__).with_suffix(".yaml"))
PRESETS = list(_DECLARED["presets"])
OWN_FILE_PRESET = "own file"
_PARTS = _DECLARED["presets"] | {OWN_FILE_PRESET: _DECLARED[OWN_FILE_PRESET], None: []}


class Value(NamedTuple):
    value: Any
    origin: str  # as in "the recipe word"


def preset_values(name: str | None, recipe: str | None, encoder: str | None) -> dict[str, Value]:
    """`encoder` is the one that the user has asked for, if any."""
    values: dict[str, Value] = {}
    for part in _PARTS[name]:
        groups, only = {k: v for k, v in part.items() if k != "only"}, part.get("only", {})
        if recipe in only.get("recipes", [recipe]) and encoder in (None, only.get("on", encoder)):
            for reason, group in groups.items():
                origin = f"the preset {name}" + ("" if reason == "plain" else f": {reason}")
                values |= {key: Value(value, origin) for key, value in group.items()}
    return values


def keys_by_recipe(name: str | None) -> set[str]:
    """The keys that the preset sets for some recipes and not for others."""
    groups = (group for part in _PARTS[name] if "only" in part for group in part.values())
    return {key for group in groups for key in group}
