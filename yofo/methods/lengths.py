"""The length configuration (k, d, s): the share of tokens that each layer should see."""

import math

from yofo.settings import Decay


def target_share(layer: int, k: int, d: int, s: float, decay: Decay) -> float:
    """l_i for layer i, counted from 1."""
    if layer <= k:
        return 1.0
    if layer >= k + d:
        return s
    t = (layer - k) / d
    match decay:
        case "cliff":
            return s
        case "linear":
            return 1 - (1 - s) * t
        case "exponential":
            return math.pow(s, t)
        case "logarithmic":
            return math.log((1 - t) * math.e + t * math.exp(s))
