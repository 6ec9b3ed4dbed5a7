"""The base of methods that keep a token when its score passes a threshold, which is set on dev."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from yofo.encoder.config import EncoderConfig
from yofo.methods.protocol import Aspect, DevScores, Figures, Method
from yofo.methods.settings import TrainSettings

_SHARE_TOLERANCE = 0.005


class ThresholdMethod(Method):
    settings: TrainSettings
    thresholds: Tensor  # (aspect,): the log-odds that keep each aspect's share
    share_thresholds: Tensor  # (aspect, 101): those that keep 0, 1, ... 100% of the dev words
    # A gate's scores depend on what the gates below it dropped, so several gates need more rounds.
    calibration_rounds = 1

    def __init__(self, settings: TrainSettings, config: EncoderConfig, aspects: Sequence[Aspect]):
        super().__init__(settings, config, aspects)
        self.register_buffer("thresholds", torch.zeros(len(aspects)))
        self.register_buffer("share_thresholds", torch.zeros(len(aspects), 101))

    def threshold(self, sparsity: float | None) -> Tensor:
        """(aspect, 1): the log-odds that keep this share of the dev words, or the model's own share."""
        if sparsity is None:
            return self.thresholds[:, None]
        table, percent = self.share_thresholds[..., None], int(100 * sparsity)
        if sparsity == 1:
            return torch.full_like(table[:, 0], -torch.inf)
        return table[:, percent].lerp(table[:, percent + 1], 100 * sparsity - percent)

    def calibrate(self, dev_scores: DevScores) -> Figures:
        chosen, shares = self.settings.threshold, self.settings.shares(len(self.aspects))
        if chosen != "dev":
            self.thresholds.fill_(math.log(chosen / (1 - chosen)))
        for _ in range(self.calibration_rounds):
            settled = True
            for aspect, scores in enumerate(np.concatenate(dev_scores(), axis=1)):
                self.share_thresholds[aspect] = thresholds_for(scores, np.linspace(0, 1, 101))
                gap = np.mean(scores > self.thresholds[aspect].item()) - shares[aspect]
                if chosen == "dev" and abs(gap) >= _SHARE_TOLERANCE:
                    self.thresholds[aspect] = thresholds_for(scores, shares[aspect])
                    settled = False
            if settled:
                break
        return {"threshold": self.thresholds[0].double().sigmoid().item()}

    def layer_targets(self) -> list[float]:
        return [*super().layer_targets(), self.settings.sparsity]


def thresholds_for(scores: np.ndarray, shares: ArrayLike) -> Tensor:
    """Midway between the last score kept and the first one dropped. Infinite scores are not moved."""
    finite = scores[np.isfinite(scores)]
    ranked = np.sort(finite)[::-1] if len(finite) else np.zeros(1)
    padded = np.concatenate([[ranked[0] + 1], ranked, [ranked[-1] - 1]])
    wanted = np.round(np.asarray(shares) * len(scores)) - np.isposinf(scores).sum()
    counts = wanted.clip(0, len(ranked)).astype(int)
    return torch.tensor((padded[counts] + padded[counts + 1]) / 2)
