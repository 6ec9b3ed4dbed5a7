"""The selector over sentences: aspects and unlabelled topics compete for each one."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from yofo.encoder.config import SentenceGateConfig

_POSITION_KNOTS = 8
_NEIGHBOUR_ROUNDS = 2
# Adam moves each weight at one pace, and these few would be outrun by the content's hundreds.
_PACE = 5.0


class SentenceGate(nn.Module):
    shares: Tensor
    usual_size: Tensor  # the pieces of a long training text

    def __init__(self, config: SentenceGateConfig, hidden: int, scale: float, bias: float) -> None:
        super().__init__()
        self.config, self.scale = config, scale
        states = len(config.shares) + config.topics
        self.content = nn.Linear(hidden, states)
        nn.init.normal_(self.content.weight, std=0.01)
        shares = torch.tensor(config.shares)
        self.register_buffer("shares", shares, persistent=False)
        self.register_buffer("usual_size", torch.tensor(torch.inf))
        rest = ((1 - shares.sum()).clamp_min(0.02) / config.topics).repeat(config.topics)
        with torch.no_grad():
            self.content.bias.copy_(torch.cat([shares.log() + bias, rest.log()]) / scale)
        if config.position:
            self.by_position = nn.Parameter(torch.zeros(_POSITION_KNOTS, states))
        if config.neighbours:
            self.by_neighbours = nn.Parameter(
                torch.zeros(states, states, 2 * config.neighbours + 1)
            )

    def forward(self, vectors: Tensor, sizes: Tensor) -> Tensor:
        """(text, sentence, state) logits. `sizes` is (text, sentence), and 0 on padding."""
        own = logits = self.content(vectors) * self.scale
        # Customs of order were learnt on texts of the usual size, and say little of a far longer one.
        trust = (self.usual_size / sizes.sum(1)).clamp_max(1)[:, None, None]
        if bound := self.config.position:
            # Bounded, so that a sentence in an unusual place is still found by what it says.
            knots = bound * torch.tanh(self.by_position * _PACE / bound)
            own = logits = own + trust * (_nearness_to_knots(sizes) @ knots)
        for _ in range(_NEIGHBOUR_ROUNDS if self.config.neighbours else 0):
            beliefs = (logits.softmax(-1) * (sizes > 0)[..., None]).mT
            heard = functional.conv1d(beliefs, self.by_neighbours, padding=self.config.neighbours)
            logits = own + trust * heard.mT * _PACE
        return logits

    def keep_logits(self, states: Tensor, sizes: Tensor) -> Tensor:
        """(text, sentence, aspect): each aspect's log-odds, less the pull of better sentences.

        A sentence pays for the length of those that rank above it in its text. That leaves the
        order as it is, and holds the share kept near its target on texts unlike those of dev.
        """
        shares = self.shares
        own = torch.eye(len(shares), states.shape[-1], dtype=torch.bool, device=states.device)
        rest = states[..., None, :].masked_fill(own, -torch.inf).logsumexp(-1)
        logits = (states[..., : len(shares)] - rest).masked_fill(sizes[..., None] == 0, -torch.inf)
        order = logits.argsort(dim=1, descending=True, stable=True)
        ranked = _shares_of_text(sizes)[..., None].expand_as(logits).gather(1, order)
        above = torch.zeros_like(logits).scatter(1, order, ranked.cumsum(1) - ranked)
        return logits - self.config.pull * above / shares


def gumbel_assign(states: Tensor, noise: float) -> Tensor:
    """The hard, straight-through Gumbel-softmax over the last axis, at temperature 1."""
    draw = -torch.empty_like(states).exponential_().clamp_min(1e-9).log()
    soft = (states + noise * draw).softmax(-1)
    return functional.one_hot(soft.argmax(-1), soft.shape[-1]) + (soft - soft.detach())


def _shares_of_text(sizes: Tensor) -> Tensor:
    return sizes / sizes.sum(1, keepdim=True).clamp_min(1)


def _nearness_to_knots(sizes: Tensor) -> Tensor:
    """(text, sentence, knot): the weights that interpolate a curve at each sentence's middle."""
    shares = _shares_of_text(sizes)
    middles = (shares.cumsum(1) - shares / 2) * (_POSITION_KNOTS - 1)
    knots = torch.arange(_POSITION_KNOTS, device=sizes.device)
    return (1 - (middles[..., None] - knots).abs()).clamp_min(0)
