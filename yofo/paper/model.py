"""YOFO (Jiang, Duan, Qu and Wang, arXiv 2311.02344): one encoder that drops tokens on the way up.

With N layers, H_0 the embeddings and m_0 all ones, layer i does

    u_i = g_i(H_{i-1})          the gate: keep or drop each token
    m_i = m_{i-1} * u_i         a dropped token stays dropped
    H_i = Layer_i(H_{i-1}, m_i) attention to token j is multiplied by m_i[j]

and the loss is cross-entropy + beta * sparsity + gamma * contiguity. What is left at the top is the
rationale. Here a gate's depth is i - 1, the number of layers below it.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import mul

import torch
from torch import Tensor, nn

from yofo.encoder.config import EncoderConfig
from yofo.methods import rationale_losses
from yofo.methods.criterion import Criterion, Terms, add_terms
from yofo.methods.gate_checks import gate_warnings
from yofo.methods.heads import Heads, long_text_in_parts, pool
from yofo.methods.protocol import Aspect, Figures, Guarantees, Output, ParameterGroup, Selection
from yofo.methods.thresholds import ThresholdMethod
from yofo.paper.gating import TokenGateSettings
from yofo.paper.selectors.registry import SELECTORS
from yofo.paper.selectors.selector import GateInput, Selector
from yofo.paper.settings import Decay, YofoSettings
from yofo.text.batch import Batch, send


class Yofo(ThresholdMethod):
    Settings = YofoSettings
    settings: YofoSettings
    guarantees = Guarantees(
        "Its lower layers read the whole text, so unmarked words can sway a prediction."
    )

    def __init__(self, settings: YofoSettings, config: EncoderConfig, aspects: Sequence[Aspect]):
        super().__init__(settings, config, aspects)
        self.k = settings.gathering_layers(config.layers)
        self.depths = settings.gate_depths(config.layers, len(aspects))
        # (gate, aspect): l_i of the layer after each gate.
        self.targets = [
            [self._target(depth + 1, s) for s in settings.shares(len(aspects))]
            for depth in self.depths
        ]
        self.calibration_rounds = 5 if self.depths[-1] > self.k else 1
        self.encoder = self.new_encoder(settings.unsmoothed_gates(config.layers))
        self.gates = nn.ModuleDict(
            {
                str(depth): self._new_gate(depth, shares)
                for depth, shares in zip(self.depths, self.targets, strict=True)
            }
        )
        self.dropout, self.heads = nn.Dropout(settings.dropout), Heads(config.hidden, aspects)

    @long_text_in_parts
    def forward(
        self, batch: Batch, mask: Tensor | None = None, sparsity: float | None = None
    ) -> Output:
        given, layers = mask, self.encoder.layers
        hidden = self.encoder(batch, self.depths[0])  # (window, token, hidden)
        mask = batch.real[:, None].expand(-1, len(self.aspects), -1).float()  # m_0
        selections = []
        for depth, next_depth in pairwise([*self.depths, len(layers)]):
            gate, selecting = self._gate(depth), depth >= self.k
            if given is None:
                inputs = GateInput(hidden, mask, batch, layers[depth : depth + 1])
                keep, scores = gate.choose(inputs, self.threshold(sparsity) if selecting else 0.0)
            else:
                keep, scores = given.float() if selecting else mask, torch.zeros_like(mask)
            mask = mask * torch.where(batch.droppable[:, None], keep, 1.0)  # [CLS] always stays
            selections.append(Selection(depth, mask, scores, thresholded=selecting))
            applied, form = gate.for_attention(mask)
            above = range(depth, next_depth)
            first_only = self.settings.pooling == "cls" and depth == self.depths[-1]
            hidden = self.encoder.run(above, hidden, batch.real, applied[:, 0], form, first_only)
        features = pool(hidden, applied, batch, self.settings.pooling)
        return self.heads(self.dropout(features), selections)

    def loss(self, batch: Batch, criterion: Criterion) -> Terms:
        for depth in self.depths:
            self._gate(depth).progress = criterion.progress
        output, settings = self(batch), self.settings
        terms = criterion.label_loss(output.logits, output.ratings)
        terms["loss"] = terms["loss"] + self._gate(self.k).own_loss(output, batch, criterion)
        if batch.marks is not None:
            scores = next(one.scores for one in output.selections if one.thresholded)
            terms = add_terms(terms, rationale_losses.on_tokens(scores[:, 0], batch, criterion))
        last_only = settings.sparsity_term == "last"
        penalty = penalties(output.selections, self.targets, batch, criterion, settings, last_only)
        return add_terms(terms, penalty | {"loss": penalty["loss"] * self._onset()})

    def parameter_groups(self) -> dict[str, ParameterGroup]:
        rate = self.settings.head_learning_rate
        return {
            "encoder": ParameterGroup(self.encoder.parameters(), self.settings.learning_rate),
            "gates": ParameterGroup(self.gates.parameters(), rate),
            "head": ParameterGroup(self.heads.parameters(), rate),
        }

    def rate_factor(self, group: str, terms: Terms) -> float:
        return self._onset() if group == "gates" else 1.0

    def warnings(self, dev: Figures) -> list[str]:
        return gate_warnings(dev, self.settings, "head_learning_rate", "contiguity_weight")

    def layer_targets(self) -> list[float | None]:
        count = max(self.config.layers, self.k + 1)
        return [self._target(layer, self.settings.sparsity) for layer in range(1, count + 1)]

    def _onset(self) -> float:
        """The factor on the gates' rate and on the penalties, which rises to 1 after the delay.

        Until the classifier has learnt, only the penalties teach a gate, and any long span suits
        them. The penalties wait too, or they would reach their target by moving the layers below.
        """
        delay, progress = self.settings.gate_delay, self._gate(self.k).progress
        return min(1.0, max(0.0, progress / delay - 1)) if delay else 1.0

    def _target(self, layer: int, s: float) -> float:
        return target_share(layer, self.k, self.settings.d, s, self.settings.decay)

    def _new_gate(self, depth: int, shares: Sequence[float]) -> Selector:
        settings = self.settings
        if depth >= settings.selecting_depths(self.config.layers).stop:
            settings = settings.model_copy(update={"gate_bias": settings.upper_gate_bias})
        return SELECTORS[settings.selector](settings, self.config.hidden, shares)

    def _gate(self, depth: int) -> Selector:
        return self.gates[str(depth)]  # type: ignore[return-value]


def target_share(layer: int, k: int, d: int, s: float, decay: Decay) -> float:
    """The length configuration: l_i is 1 up to layer k, falls to s over d layers, and stays there."""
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


def penalties(
    selections: Sequence[Selection],
    targets: Sequence[Sequence[float]],
    batch: Batch,
    criterion: Criterion,
    settings: TokenGateSettings,
    last_only: bool = False,
) -> Terms:
    """beta * sparsity + gamma * contiguity. `targets` has l_i, as (gate, aspect)."""
    masks = torch.stack([one.mask for one in selections])  # (gate, window, aspect, token)
    if settings.contiguity_term == "expected":
        changes = expected_changes([one.scores for one in selections])
    else:
        changes = masks.diff(dim=-1).abs()
    terms = sparsity_term(masks, targets, batch, criterion, last_only)
    terms["contiguity_term"] = contiguity_term(changes, batch, criterion)
    beta, gamma = settings.sparsity_weight, settings.contiguity_weight
    gamma *= criterion.progress if settings.contiguity_ramp else 1
    return terms | {"loss": beta * terms["sparsity_term"] + gamma * terms["contiguity_term"]}


def sparsity_term(
    masks: Tensor,
    targets: Sequence[Sequence[float]],
    batch: Batch,
    criterion: Criterion,
    last_only: bool = False,
) -> Terms:
    """mean_i |r_i - l_i|, where r_i is the share of the batch's tokens that gate i keeps."""
    # The sums are over all workers, since a mean of each worker's |r - l| is another function.
    shares = criterion.kept_shares(masks, batch)
    gaps = (shares - send(torch.tensor(targets), shares.device)).abs()
    return {"sparsity_term": (gaps[-1] if last_only else gaps).mean(), "kept_share": shares[-1, 0]}


def contiguity_term(changes: Tensor, batch: Batch, criterion: Criterion) -> Tensor:
    """mean_i sum_j |m_i[j] - m_i[j-1]| / (n - 1), given those absolute changes."""
    pairs = (batch.droppable[:, 1:] & batch.droppable[:, :-1])[:, None]
    return criterion.mean((changes * pairs).sum(-1) / pairs.sum(-1).clamp_min(1))


def expected_changes(scores: Sequence[Tensor]) -> Tensor:
    """E|m_i[j] - m_i[j-1]| over the gates' draws. `stable` uses it, as it has less noise."""
    chances = torch.stack(list(accumulate((one.sigmoid() for one in scores), mul)))
    before, after = chances[..., :-1], chances[..., 1:]
    return after * (1 - before) + before * (1 - after)
