"""Setting the gates' thresholds on dev, from the share to keep alone."""

import math

import numpy as np
import torch
from numpy.typing import ArrayLike

from yofo.methods.inference import read
from yofo.methods.yofo.model import Network
from yofo.settings import TrainSettings
from yofo.training.loader import Loader
from yofo.training.world import World

_TEXTS = 1000
_ROUNDS = 5
_SHARE_TOLERANCE = 0.005


def set_threshold(network: Network, loader: Loader, settings: TrainSettings, world: World) -> None:
    """Set the thresholds at which each aspect keeps its share of the dev words, and any other."""
    gate = network.config.gate
    assert gate is not None
    if settings.threshold != "dev":
        network.thresholds.fill_(math.log(settings.threshold / (1 - settings.threshold)))
    shares = settings.shares(len(network.config.aspects))
    # A gate's scores depend on what the gates below it dropped, so several gates need rounds.
    for _ in range(_ROUNDS if gate.depths[-1] > gate.k else 1):
        settled = True
        for aspect, logits in enumerate(_word_logits(network, loader, world)):
            network.share_thresholds[aspect] = thresholds_for(logits, np.linspace(0, 1, 101))
            gap = np.mean(logits > network.thresholds[aspect].item()) - shares[aspect]
            if settings.threshold == "dev" and abs(gap) >= _SHARE_TOLERANCE:
                network.thresholds[aspect] = thresholds_for(logits, shares[aspect])
                settled = False
        if settled:
            break


def thresholds_for(logits: np.ndarray, shares: ArrayLike) -> torch.Tensor:
    """Midway between the last logit kept and the first one dropped. An infinite one has no choice."""
    ranked = (
        np.sort(logits[np.isfinite(logits)])[::-1] if np.isfinite(logits).any() else np.zeros(1)
    )
    padded = np.concatenate([[ranked[0] + 1], ranked, [ranked[-1] - 1]])
    wanted = np.round(np.asarray(shares) * len(logits)) - np.isposinf(logits).sum()
    counts = wanted.clip(0, len(ranked)).astype(int)
    return torch.tensor((padded[counts] + padded[counts + 1]) / 2)


def _word_logits(network: Network, loader: Loader, world: World) -> np.ndarray:
    """(aspect, word), over all workers' texts."""
    indices = world.share(list(range(min(len(loader.examples), _TEXTS))))
    texts = [loader.examples.texts[index] for index in indices]
    readings = read(network, texts, batcher=lambda group: loader.batch([indices[i] for i in group]))
    by_text = [np.stack([reading.word_logits for reading in found]) for found in readings]
    for logits in by_text if network.config.certified else ():
        best = logits.max(axis=1, keepdims=True, initial=-np.inf)
        logits[(logits == best) & np.isfinite(logits)] = np.inf  # always kept
    return np.concatenate(world.gather(by_text), axis=1)
