"""Presets: named sets of params.yaml values, each with a word on where it comes from."""

from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML


class Choice(NamedTuple):
    value: object
    origin: str = ""


Preset = dict[str, Choice]


def _merged(parts: list[dict[str, dict[str, Any]]]) -> Preset:
    groups = (group for part in parts for group in part.items())
    return {
        k: Choice(v, "" if why == "plain" else why) for why, own in groups for k, v in own.items()
    }


_DECLARED = YAML(typ="safe", pure=True).load(Path(__file__).with_suffix(".yaml"))
PRESETS = {name: _merged(parts) for name, parts in _DECLARED["presets"].items()}
OWN_DATA_PRESET = _merged(_DECLARED["own data"])


def _train(why: str, values: dict[str, Any]) -> Preset:
    return {f"train.{key}": Choice(value, why) for key, value in values.items()}


# What a preset changes when it is used with another recipe than its own.
_NO_K = {"train.k": Choice(None)}
_E5 = {"train.encoder": Choice("intfloat/e5-small-v2")}
_FEW_STEPS = {"learning_rate": 4e-4, "head_learning_rate": 3e-3, "contiguity_weight": 1.0}
FOR_RECIPE: dict[tuple[str, str], Preset] = {
    ("demo", "paper"): _train("for few steps", _FEW_STEPS | {"frozen_layers": 4, "epochs": 4}),
    ("movies", "paper"): _train("or most of a review goes unread", {"long_texts": "windows"}),
    **{(name, own): _NO_K for name in PRESETS for own in ("word", "sentence", "auto")},
    **{(name, "stable"): _E5 for name in PRESETS if name.startswith("beer-small-")},
}

# These count the layers of the small encoder, and so go when another is asked for.
# On palate and hotel reviews, paper's mask on the last layer alone hardly changes the prediction.
_EARLY_GATE = _train(
    "or the gate is no better than random",
    {"k": 4, "frozen_layers": 2, "epochs": 2, "contiguity_weight": 1.5, "gate_delay": 0.1},
)
_ONE_LAYER = _train(
    "as in the study hotel",
    _FEW_STEPS | {"k": 5, "frozen_layers": 5, "epochs": 2, "dropout": 0.0, "sparsity_weight": 1.0},
)
_LONG_TEXTS = _train(
    "for a few long texts",
    _FEW_STEPS
    | {"learning_rate": 3e-4, "frozen_layers": 4, "epochs": 2, "batch_size": 4, "gate_delay": 0.15},
)
FOR_SMALL_ENCODER: dict[tuple[str, str], Preset] = {
    ("beer-small-palate", "paper"): _EARLY_GATE,
    ("hotel-small-cleanliness", "paper"): _EARLY_GATE,
    ("hotel-small-cleanliness", "stable"): _ONE_LAYER,
    ("movies", "paper"): _LONG_TEXTS,
}
