"""The one place that knows the older formats of a model folder. The last of them needs no torch."""

from dataclasses import fields
from typing import Any

import numpy as np

from yofo.saving.record import TrainingRecord

Description = dict[str, Any]  # the content of yofo.json


Arrays = dict[str, np.ndarray]


def migrated(description: Description, weights: Arrays) -> Description:
    """The description in the present format. The weights are changed in place."""
    steps = _from_format_1, _from_format_2, _from_format_3
    for step in steps[description["format_version"] - 1 :]:
        description = step(description, weights)
    return description


def _from_format_3(old: Description, weights: Arrays) -> Description:
    """It had a dict of facts under origin, and a flag for sets of labels."""
    aspects = [dict(aspect) for aspect in old["aspects"]]
    for aspect in aspects:
        aspect["kind"] = "set" if aspect.pop("multi", False) else "class"
    origin, names = old["origin"], {field.name for field in fields(TrainingRecord)}
    record = {key: value for key, value in origin.items() if key in names} | {
        "held_out": origin.get("dev", {}),
        "held_out_rows": origin.get("dev_rows", 0),
        "folds": origin.get("folds", int("dev" in origin)),
        "teachers": ["neighbours"] * origin.get("taught", False),
        "unlabelled": len(origin.get("taught_keys", "")) // 10,  # digits a hash
        "choices": [origin[key] for key in ("choice", "spelling") if origin.get(key)],
    }
    # Its top layer voted by the mean of the words, whatever the encoder's own pooling was.
    encoder = old["encoder"] | ({"pooling": "mean"} if old["method"] == "word" else {})
    runtime = {"runtime": old["runtime"] | {"top_pooling": "mean"}} if "runtime" in old else {}
    return old | runtime | {"aspects": aspects, "record": record, "encoder": encoder}


def _from_format_2(old: Description, weights: Arrays) -> Description:
    from yofo.registry import build_method

    settings = {key: value for key, value in old["settings"].items() if key != "has_student"}
    settings |= {"method": old["method"]} if "method" in settings else {}
    if old["method"] == "word":  # it had one head, whose attention started evenly
        settings["heads"] = 1
        for number in range(len(old["aspects"])):
            weights[f"votes.{number}.rarity"] = np.zeros(old["encoder"]["vocabulary"], np.float32)
    for key in [key for key in weights if key.endswith("gate.usual_size")]:
        is_teacher = key == "sentence_gate.usual_size"
        size = weights[key].copy() if is_teacher else np.array(np.inf, np.float32)
        weights[key.replace("usual", "neighbours")] = size
    if old["method"] == "sentence_teacher":
        # It answers by its own gate, and was saved with no other.
        untrained = build_method(_from_format_3(old, weights) | {"settings": settings}).state_dict()
        weights |= {key: values.numpy() for key, values in untrained.items()} | weights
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


def _from_format_1(old: Description, weights: Arrays) -> Description:
    """Format 1 described every method as one network with an optional gate."""
    from yofo.registry import METHODS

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
    known = {key for key, field in METHODS[name].Settings.model_fields.items() if not field.exclude}
    return {
        "method": name,
        "settings": {key: value for key, value in (settings | recorded).items() if key in known},
        "encoder": network["encoder"],
        "aspects": network["aspects"],
        "origin": origin,
    }
