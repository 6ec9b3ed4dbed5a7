"""Bringing the description and the weights of an older model folder to the present format."""

from typing import Any

from torch import Tensor

from yofo.methods.registry import METHODS

Description = dict[str, Any]  # the content of yofo.json


def from_format_1(old: Description, weights: dict[str, Tensor]) -> Description:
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
            recorded |= {"has_student": False}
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
