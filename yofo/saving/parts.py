"""From a stored model to what `yofo.runtime` runs, in this process or in an export."""

from base64 import b64decode
from typing import Any

import numpy as np

from yofo.runtime.model import EXPORT_FORMAT, LAYER_WEIGHTS, Parts
from yofo.saving.stored import Stored

PIECE_TABLE = "encoder.embeddings.pieces"


def runtime_parts(stored: Stored, int8: bool) -> Parts:
    """For a model whose description has the section `runtime`."""
    described, weights = stored.description, dict(stored.weights)
    about: dict[str, Any] = dict(described["runtime"])
    graph = b64decode(about.pop("graph"))
    layers = {name: weights.pop(name) for name in list(weights) if name.startswith(LAYER_WEIGHTS)}
    if int8:
        from yofo.saving.graph import layers_graph  # late, since onnx is slow to import

        # It is two thirds of the weights.
        weights[PIECE_TABLE] = weights[PIECE_TABLE].astype(np.float16)
        graph, layers = layers_graph(layers, described["encoder"], about["depths"], int8=True)
    about |= {key: described[key] for key in ("aspects", "calibrations", "familiarity_threshold")}
    about |= {"format_version": EXPORT_FORMAT, "precision": "int8" if int8 else "float32"}
    about["ignored"] = described["settings"].get("ignore", [])
    about["norm_epsilon"] = described["encoder"]["norm_epsilon"]
    return Parts(about, weights | layers, graph, stored.tokenizer)
