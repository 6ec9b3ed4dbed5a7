"""A model's weights as arrays, under their names in the model folder."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]  # of float32


class Weights(dict[str, Floats]):
    def under(self, prefix: str) -> "Weights":
        start = f"{prefix}."
        return Weights({k.removeprefix(start): w for k, w in self.items() if k.startswith(start)})

    def linear(self, name: str, values: Floats) -> Floats:
        return values @ self[f"{name}.weight"].T + self.get(f"{name}.bias", 0)


def layer_norm(values: Floats, epsilon: float = 1e-5) -> Floats:
    centred = values - values.mean(-1, keepdims=True)
    variances = np.einsum("...h,...h", centred, centred)[..., None] / values.shape[-1]
    return centred / np.sqrt(variances + epsilon)


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))
