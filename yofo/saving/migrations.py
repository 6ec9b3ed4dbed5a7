"""The one place that knows the older formats of a model folder."""

from typing import Any

import torch
from torch import Tensor

from yofo.registry import METHODS, build_method

Description = dict[str, Any]  # the content of yofo.json


def migrated(description: Description, weights: dict[str, Tensor]) -> Description:
    """The description in the present format. The weights are changed in place."""
    steps = _from_format_1, _from_format_2
    for step in steps[description["format_version"] - 1 :]:
        description = step(description, weights)
    return description


def _from_format_2(old: Description, weights: dict[str, Tensor]) -> Description:
    settings = {key: value for key, value in old["settings"].items() if key != "has_student"}
    settings |= {"method": old["method"]} if "method" in settings else {}
    if old["method"] == "word":  # it had one head, whose attention started evenly
        settings["heads"] = 1
        for number in range(len(old["aspects"])):
            weights[f"votes.{number}.rarity"] = torch.zeros(old["encoder"]["vocabulary"])
    for key in [key for key in weights if key.endswith("gate.usual_size")]:
        is_teacher = key == "sentence_gate.usual_size"
        size = weights[key].clone() if is_teacher else torch.tensor(torch.inf)
        weights[key.replace("usual", "neighbours")] = size
    if (
        old["method"] == "sentence_teacher"
    ):  # it answers by its own gate, and was saved with no other
        weights |= build_method(old | {"settings": settings}).state_dict() | weights
    calibrations = [
        {"extent_weights" if key == "shape" else key: value for key, value in one.items()}
        for one in old.get("calibrations", [])
    ]
    renamed = {"familiarity_threshold": old.get("least_nearness")}
    origin = old["origin"] | {"marked_keys": "".join(old["origin"].get("marked_keys", []))}
    encoder = old["encoder"] | {"by_stretches": True}
    return (
        old
        | renamed
        | {"origin": origin, "encoder": encoder, "settings": settings, "calibrations": calibrations}
    )


def _from_format_1(old: Description, weights: dict[str, Tensor]) -> Description:
    """Format 1 described every method as one network with an optional gate."""
    network, origin = old["network"], dict(old["origin"])
    gate, layers, name = network["gate"], network["encoder"]["layers"], network["method"]
    settings = {key: network[key] for key in ("pooling", "max_length", "long_texts", "method")}
    recorded = origin.pop("settings", {})
    if gate is None:
        name = "plain"
        del weights["thresholds"], weights["share_thresholds"]
    else:
        k, depths = gate["k"], gate["depths"]
        settings |= {key: gate[key] for key in ("k", "unit", "mask", "selector", "context")}
        settings |= {"gate_scale": gate["scale"], "gate_smoothing": gate["smoothing"]}
        settings |= {"longest_sentence": gate["longest_sentence"] or 30}
        settings |= {"reader": "transformer" if layers else "gru"}
        settings |= {"gates": "all" if depths[0] < k else "selecting", "frozen_layers": depths[0]}
        settings |= {"d": min(depths[-1] + 1, layers) - k}
        if recorded.get("gates") == "all":  # a null there now stands for other layers
            recorded |= {"k": k, "frozen_layers": depths[0]}
        # A baseline's generator adds its bias on every pass, and format 1 loaded it with none.
        recorded |= {} if name == "yofo" else {"gate_bias": 0.0}
        if sentences := gate["sentences"]:
            name, (main, *others) = "sentence_teacher", sentences["shares"]
            settings |= {"sparsity": main, "other_sparsity": max(others, default=None)}
            settings |= {"topics": sentences["topics"], "length_pull": sentences["pull"]}
            settings |= {f"gate_{key}": sentences[key] for key in ("neighbours", "position")}
    known = METHODS[name].Settings.model_fields
    return {
        "method": name,
        "settings": {key: value for key, value in (settings | recorded).items() if key in known},
        "encoder": network["encoder"],
        "aspects": network["aspects"],
        "origin": origin,
    }
