"""What a token gate does with its scores: smoothing, one score for each unit, and sampling."""

from typing import Literal, Protocol

import torch
from torch import Tensor
from torch.nn import functional

from yofo.runtime.text.pieces import NO_WORD
from yofo.text.batch import Batch, Unit


class Smoothing(Protocol):
    unit: Unit
    gate_smoothing: int


class TokenGateSettings(Smoothing, Protocol):
    """What the paper's model and the two-phase baselines both have."""

    gate_bias: float
    gate_scale: float
    gate_noise: float
    sparsity_weight: float
    contiguity_weight: float
    contiguity_term: Literal["sampled", "expected"]
    contiguity_ramp: bool


def smooth_by_unit(
    scores: Tensor, present: Tensor, batch: Batch, settings: Smoothing
) -> tuple[Tensor, Tensor | None]:
    """The scores that the gate decides by, and each token's unit unless that is the token itself."""
    scores = hann_smooth(scores, present, settings.gate_smoothing)
    if settings.unit == "piece":
        return scores, None
    units = number_units(batch.units(settings.unit))
    return unit_mean(scores, units), units


def hann_smooth(logits: Tensor, present: Tensor, width: int) -> Tensor:
    """A weighted mean over each token's neighbours. Padding and dropped tokens have no say."""
    if width == 1:
        return logits
    window = torch.hann_window(width + 2, periodic=False, device=logits.device)[1:-1]

    def blur(values: Tensor) -> Tensor:
        neighbours = functional.pad(values, (width // 2, width // 2)).unfold(-1, width, 1)
        return (neighbours * window).sum(-1)

    return blur(logits * present) / blur(present).clamp_min(1e-6)


def number_units(places: Tensor) -> Tensor:
    """(window, 1, token): a window's words or sentences, from 0. A piece outside any stands alone."""
    starts = (places != places.roll(1, dims=1)) | (places == NO_WORD)
    return (starts.cumsum(1) - 1)[:, None]


def unit_mean(values: Tensor, units: Tensor) -> Tensor:
    """Each token gets the mean of its unit."""
    index = units.expand_as(values)
    means = torch.zeros_like(values).scatter_reduce(2, index, values, "mean", include_self=False)
    return means.gather(2, index)


def gumbel_keep(logits: Tensor, noise: float, units: Tensor | None) -> Tensor:
    """The hard, straight-through Gumbel-softmax over (drop, keep) at temperature 1.

    With two classes it is a sigmoid, and the two Gumbel draws make one logistic draw.
    """
    draw = torch.logit(torch.rand_like(logits), eps=1e-6)
    if units is not None:
        draw = draw.gather(2, units.expand_as(draw))
    soft = torch.sigmoid(logits + noise * draw)
    return (soft > 0.5).to(soft.dtype) + (soft - soft.detach())
