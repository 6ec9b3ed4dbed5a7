"""The selector over sentences: aspects and unlabelled topics compete for each one."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from yofo.methods.criterion import Criterion
from yofo.methods.sentence.settings import SentenceSettings
from yofo.runtime.gate import GAIN, NEIGHBOUR_ROUNDS
from yofo.runtime.text.pieces import NO_WORD
from yofo.text.batch import Batch

_POSITION_KNOTS = 8
_USUAL_SIZE_QUANTILE = 0.99


class SentenceGate(nn.Module):
    shares: Tensor
    # In a text of more word pieces than these, position and neighbours count for less.
    usual_size: Tensor
    neighbours_size: Tensor

    def __init__(self, settings: SentenceSettings, hidden: int, aspects: int) -> None:
        super().__init__()
        self.settings = settings
        states = aspects + settings.topics
        self.content = nn.Linear(hidden, states)
        nn.init.normal_(self.content.weight, std=0.01)
        shares = torch.tensor(settings.shares(aspects))
        self.register_buffer("shares", shares, persistent=False)
        self.register_buffer("usual_size", torch.tensor(torch.inf))
        self.register_buffer("neighbours_size", torch.tensor(torch.inf))
        rest = ((1 - shares.sum()).clamp_min(0.02) / settings.topics).repeat(settings.topics)
        odds = torch.cat([shares.log() + settings.gate_bias, rest.log()])
        with torch.no_grad():
            self.content.bias.copy_(odds / settings.gate_scale)
        if settings.gate_position:
            self.by_position = nn.Parameter(torch.zeros(_POSITION_KNOTS, states))
        if settings.gate_neighbours:
            self.by_neighbours = nn.Parameter(
                torch.zeros(states, states, 2 * settings.gate_neighbours + 1)
            )

    def set_usual_size(self, lengths: Sequence[int]) -> None:
        self.usual_size.fill_(float(np.quantile(lengths, _USUAL_SIZE_QUANTILE)))

    def forward(self, vectors: Tensor, sizes: Tensor) -> Tensor:
        """(text, sentence, state) logits. `sizes` is (text, sentence), and 0 on padding."""
        alone = logits = self.content(vectors) * self.settings.gate_scale
        # The position curve was fitted on training lengths, so it is scaled down for much longer texts.
        trust, neighbour_trust = (
            (size / sizes.sum(1)).clamp_max(1)[:, None, None]
            for size in (self.usual_size, self.neighbours_size)
        )
        if bound := self.settings.gate_position:
            # Bounded, so that a sentence in an unusual place is still found by what it says.
            knots = bound * torch.tanh(self.by_position * GAIN / bound)
            alone = logits = alone + trust * (_nearness_to_knots(sizes) @ knots)
        for _ in range(NEIGHBOUR_ROUNDS if self.settings.gate_neighbours else 0):
            beliefs = (logits.softmax(-1) * (sizes > 0)[..., None]).mT
            heard = functional.conv1d(
                beliefs, self.by_neighbours, padding=self.settings.gate_neighbours
            )
            logits = alone + neighbour_trust * heard.mT * GAIN
        return logits

    def keep_logits(self, states: Tensor, sizes: Tensor) -> Tensor:
        """(text, sentence, aspect): each aspect's log-odds, less a length penalty.

        The penalty grows with the length of the text's sentences that rank higher. That leaves the
        order as it is, and holds the share kept near its target on texts unlike those of dev.
        """
        shares = self.shares
        logits = odds_by_aspect(states, len(shares)).masked_fill(sizes[..., None] == 0, -torch.inf)
        order = logits.argsort(dim=1, descending=True, stable=True)
        ranked = _shares_of_text(sizes)[..., None].expand_as(logits).gather(1, order)
        above = torch.zeros_like(logits).scatter(1, order, ranked.cumsum(1) - ranked)
        return logits - self.settings.length_pull * above / shares


def odds_by_aspect(states: Tensor, aspects: int) -> Tensor:
    """From (..., state) logits, in which the aspects are first, each one's log-odds against all others."""
    is_aspect = torch.eye(aspects, states.shape[-1], dtype=torch.bool, device=states.device)
    return states[..., :aspects] - states[..., None, :].masked_fill(
        is_aspect, -torch.inf
    ).logsumexp(-1)


def sentence_sizes(batch: Batch) -> Tensor:
    """(window,): the word pieces of each."""
    return (batch.words != NO_WORD).sum(1).float()


def by_text(values: Tensor, batch: Batch) -> Tensor:
    """From (window, ...) to (text, sentence, ...), with zeros after a text's last sentence."""
    grid = len(batch.window_counts), max(batch.window_counts)
    empty = values.new_zeros(grid[0] * grid[1], *values.shape[1:])
    return empty.index_copy(0, batch.slots, values).unflatten(0, grid)


def by_window(values: Tensor, batch: Batch) -> Tensor:
    return values.flatten(0, 1).index_select(0, batch.slots)


def gumbel_assign(states: Tensor, noise: float) -> Tensor:
    """The hard, straight-through Gumbel-softmax over the last axis, at temperature 1."""
    draw = -torch.empty_like(states).exponential_().clamp_min(1e-9).log()
    soft = (states + noise * draw).softmax(-1)
    return functional.one_hot(soft.argmax(-1), soft.shape[-1]) + (soft - soft.detach())


def cohesion_term(states: Tensor, vectors: Tensor, criterion: Criterion) -> Tensor:
    """The share of the sentence vectors' variance that lies between the states' centres.

    It needs no label, and makes each state a topic. That is what lets one label find its sentences.
    """
    with torch.autocast(vectors.device.type, enabled=False):
        sums, counts = map(criterion.all_reduce, (states.T @ vectors, states.sum(0)))
    return (sums.square().mean(1) / (counts + 1)).sum() / counts.sum().detach()


def _shares_of_text(sizes: Tensor) -> Tensor:
    return sizes / sizes.sum(1, keepdim=True).clamp_min(1)


def _nearness_to_knots(sizes: Tensor) -> Tensor:
    """(text, sentence, knot): the weights that interpolate a curve at each sentence's middle."""
    shares = _shares_of_text(sizes)
    middles = (shares.cumsum(1) - shares / 2) * (_POSITION_KNOTS - 1)
    knots = torch.arange(_POSITION_KNOTS, device=sizes.device)
    return (1 - (middles[..., None] - knots).abs()).clamp_min(0)
