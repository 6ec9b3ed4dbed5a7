"""The base of methods that keep a token when its score passes a threshold, which is set on dev."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.special import expit
from torch import Tensor

from yofo.encoder.config import EncoderConfig
from yofo.methods.protocol import Aspect, DevScores, Figures, Method
from yofo.methods.settings import TrainSettings
from yofo.runtime.prediction import threshold_at

_SHARE_TOLERANCE = 0.005


class ShareTable(NamedTuple):
    values: Tensor  # (aspect, 101): the thresholds that keep 0, 1, ... 100% of the dev words

    def fill(self, by_text: list[np.ndarray]) -> np.ndarray:
        """From each text's (aspect, word) scores. It returns those of all texts together."""
        pooled = np.concatenate(list(map(best_kept, by_text)), axis=1)
        for aspect, scores in enumerate(pooled):
            self.values[aspect] = thresholds_for(scores, np.linspace(0, 1, 101))
        return pooled

    def at(self, share: float) -> Tensor:
        return torch.from_numpy(threshold_at(self.values.cpu().numpy(), share)).to(self.values)


class ThresholdMethod(Method):
    settings: Any  # they have the key `threshold`
    thresholds: Tensor  # (aspect,): the log-odds that keep each aspect's share
    share_thresholds: Tensor  # a ShareTable's values
    # A gate's scores depend on what the gates below it dropped, so several gates need more rounds.
    calibration_rounds = 1

    def __init__(self, settings: TrainSettings, config: EncoderConfig, aspects: Sequence[Aspect]):
        super().__init__(settings, config, aspects)
        self.register_buffer("thresholds", torch.zeros(len(aspects)))
        self.register_buffer("share_thresholds", torch.zeros(len(aspects), 101))

    def threshold(self, sparsity: float | None) -> Tensor:
        """(aspect, 1): the log-odds that keep this share of the dev words, or the model's own share."""
        values = (
            self.thresholds if sparsity is None else ShareTable(self.share_thresholds).at(sparsity)
        )
        return values[:, None]

    def calibrate(self, dev_scores: DevScores) -> Figures:
        chosen, shares = self.settings.threshold, self.settings.shares(len(self.aspects))
        if chosen != "dev":
            self.thresholds.fill_(math.log(chosen / (1 - chosen)))
        for _ in range(self.calibration_rounds):
            settled = True
            for aspect, scores in enumerate(ShareTable(self.share_thresholds).fill(dev_scores())):
                gap = np.mean(scores > self.thresholds[aspect].item()) - shares[aspect]
                if chosen == "dev" and abs(gap) >= _SHARE_TOLERANCE:
                    self.thresholds[aspect] = thresholds_for(scores, shares[aspect])
                    settled = False
            if settled:
                break
        return {"threshold": float(expit(self.thresholds[0].item()))}

    def layer_targets(self) -> list[float | None]:
        return [*super().layer_targets(), self.settings.sparsity]


def best_kept(scores: np.ndarray) -> np.ndarray:
    """A rationale is never empty, so each text's best unit passes any threshold."""
    best = scores.max(axis=1, keepdims=True, initial=-np.inf)
    return np.where((scores == best) & np.isfinite(scores), np.inf, scores)


def thresholds_for(scores: np.ndarray, shares: ArrayLike) -> Tensor:
    """Midway between the last score kept and the first one dropped. Infinite scores are not moved."""
    finite = scores[np.isfinite(scores)]
    ranked = np.sort(finite)[::-1] if len(finite) else np.zeros(1)
    padded = np.concatenate([[ranked[0] + 1], ranked, [ranked[-1] - 1]])
    wanted = np.round(np.asarray(shares) * len(scores)) - np.isposinf(scores).sum()
    counts = wanted.clip(0, len(ranked)).astype(int)
    # Apple's MPS has no float64.
    return torch.tensor((padded[counts] + padded[counts + 1]) / 2, dtype=torch.float32)
