"""The recipes of recipes.yaml: each is a method with a set of `train` values."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel
from ruamel.yaml import YAML


class Recipe(BaseModel, extra="forbid", frozen=True):
    method: str
    defining: dict[str, Any] = {}
    tuned: dict[str, Any] = {}
    deep: dict[str, Any] = {}
    candidates: list[str] = []


_DECLARED = YAML(typ="safe", pure=True).load(Path(__file__).with_suffix(".yaml"))
RECIPES = {name: Recipe(**fields) for name, fields in _DECLARED.items()}
