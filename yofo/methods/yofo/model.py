"""One encoder that drops tokens on the way up, and classifies from what is left."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from yofo.encoder.config import NetworkConfig
from yofo.encoder.encoder import Encoder
from yofo.encoder.layer import Masking
from yofo.methods.gating import hann_smooth, number_units, unit_mean
from yofo.methods.protocol import Judge, Output, Terms
from yofo.methods.selectors.registry import SELECTORS
from yofo.methods.selectors.selector import Place, Selector, View
from yofo.text.batch import Batch

_PART_TOKENS = 8192


@dataclass(frozen=True)
class TrainingOptions:
    """What shapes training and leaves no trace in a saved model."""

    frozen_layers: int = 0
    dropout: float = 0.0
    attention_dropout: float = 0.0
    gate_bias: float = 0.0
    gate_noise: float = 1.0


class Network(nn.Module):
    # (aspect,): the log-odds that a token must pass at the gates from depth k up.
    thresholds: Tensor
    # (aspect, 101): the thresholds that keep 0, 1, ... 100% of the dev words.
    share_thresholds: Tensor
    turns = 1  # optimiser steps for one batch

    def __init__(self, config: NetworkConfig, options: TrainingOptions | None = None) -> None:
        super().__init__()
        self.config = config
        self.options = options = options or TrainingOptions()
        hidden, aspects, gate = config.encoder.hidden, len(config.aspects), config.gate
        if gate and aspects > 1 and gate.depths[0] < config.encoder.layers:
            raise ValueError(
                "Several aspects share one pass only with the gate after the last layer."
            )
        self.encoder = Encoder(config.encoder, options.dropout, options.attention_dropout)
        self.gates = nn.ModuleDict()
        for index, depth in enumerate(gate.depths if gate and not config.certified else ()):
            assert gate is not None
            share = gate.shares[index] if gate.shares else 1.0
            place = Place(hidden, aspects, share, gate.scale, options.gate_bias, options.gate_noise)
            self.gates[str(depth)] = SELECTORS[gate.selector](place)
        self.dropout = nn.Dropout(options.dropout)
        self.heads = nn.ModuleList(
            nn.Linear(hidden, len(a.classes) + a.graded) for a in config.aspects
        )
        self.register_buffer("thresholds", torch.zeros(aspects))
        self.register_buffer("share_thresholds", torch.full((aspects, 101), torch.nan))
        if options.frozen_layers:
            self.encoder.embeddings.requires_grad_(False)
            self.encoder.layers[: options.frozen_layers].requires_grad_(False)

    @property
    def device(self) -> torch.device:
        return self.thresholds.device

    @property
    def caches_window_means(self) -> bool:
        """Whether `frozen_output` has a row per window, and not one per token."""
        return False

    def take_pretrained(self, weights: dict[str, Tensor]) -> None:
        self.encoder.load_state_dict(weights)

    def part_of(self, parameter: str) -> str:
        """What shares a learning rate with it. The part "head" has `head_learning_rate`."""
        return "encoder" if parameter.startswith("encoder.") else "head"

    def rate_factor(self, part: str, terms: Terms) -> float | Tensor:
        """On a part's learning rate, for the step in which the loss had these terms."""
        return 1.0

    def losses(self, batch: Batch, judge: Judge, turn: int) -> Terms:
        return judge.terms(self(batch, progress=judge.progress))

    def frozen_output(self, batch: Batch) -> Tensor:
        """(row, hidden), without padding: what training computes once."""
        return self.encoder(batch.ids, batch.real, self.options.frozen_layers)[batch.real]

    def forward(
        self,
        batch: Batch,
        select: bool = True,
        given: Tensor | None = None,
        remove: bool = True,
        thresholds: Tensor | None = None,
        progress: float = 1.0,
    ) -> Output:
        """Classify a batch.

        `select=False` keeps every token. `given`, a (window, aspect, token) mask, stands in for the
        gates from depth k up. `remove=False` masks dropped tokens where they would be removed.
        `thresholds` stand in for the network's own. `progress` is that of training.
        """
        thresholds = self.thresholds if thresholds is None else thresholds
        # Windows meet only in the pooling, so a very long text needs no more memory than a part of it.
        alone = batch.owners.shape[1] == 1 and not self.training
        size = max(1, _PART_TOKENS // batch.ids.shape[1]) if alone else len(batch.ids)
        outputs, sums = [], []
        for first in range(0, len(batch.ids), size):
            rows = slice(first, first + size)
            part, own = batch.part(rows), None if given is None else given[rows]
            output, summed = self._read_windows(part, select, own, remove, thresholds, progress)
            outputs.append(output)
            sums.append(summed)
        output = Output.joined(outputs)
        self._classify(self.dropout(_pool(torch.cat(sums), batch.owners)), output)
        return output

    def _read_windows(
        self,
        batch: Batch,
        select: bool,
        given: Tensor | None,
        remove: bool,
        thresholds: Tensor,
        progress: float,
    ) -> tuple[Output, Tensor]:
        """The gates' output, and what `_pool` takes."""
        gate, layers = self.config.gate if select else None, self.config.encoder.layers
        form: Masking = gate.mask if gate else "renormalised"
        remove = remove and form == "renormalised" and not self.training
        if batch.frozen_output is None:
            start, hidden = 0, self.encoder.embeddings(batch.ids)
        else:
            start, hidden = self.options.frozen_layers, batch.frozen_output

        output = Output([], [], [])
        # `mask` is what the penalties see, and `applied` what the layers do.
        mask = applied = batch.real[:, None].expand(-1, len(self.heads), -1).float()
        real = batch.real
        # Where in the window each token of `hidden` stood, before any was removed.
        places = torch.arange(real.shape[1], device=real.device).expand_as(real)
        depths = sorted({start, *(gate.depths if gate else ())})
        for depth, stop in zip(depths, [*depths[1:], layers], strict=True):
            if gate and depth in gate.depths:
                selector = self.gates[str(depth)]
                assert isinstance(selector, Selector)
                above = self.encoder.layers[depth] if depth < layers else None
                view = View(hidden, mask[:, 0].gather(1, places), above)  # type: ignore[arg-type]
                candidates = mask.detach() * batch.droppable[:, None]
                logits, units = self._keep_logits(selector, view, places, candidates, batch)
                if given is not None and depth >= gate.k:
                    keep = given.float()
                elif self.training:
                    keep = selector.sample(logits, units, progress)
                    form = "soft" if form == "renormalised" and selector.is_soft(progress) else form
                else:
                    keep = (logits > (thresholds[:, None] if depth >= gate.k else 0.0)).float()
                mask = applied = mask * torch.where(batch.droppable[:, None], keep, 1.0)
                if selector.rewarded and self.training:
                    applied, earlier = mask.detach(), output.log_chances
                    chances = _log_chances(logits, keep, candidates, batch.owners)
                    output.log_chances = chances if earlier is None else earlier + chances
                output.masks.append(mask)
                output.gate_logits.append(logits)
                if remove and depth < layers:
                    hidden, places, real = remove_dropped(hidden, places, mask[:, 0])
            attention_mask = applied[:, 0] if output.masks and not remove else None
            # A gate above that does not smooth scores dropped tokens too, and a penalty may read that.
            done = not gate or stop not in gate.depths or gate.smoothing > 1
            hidden = self.encoder.run(range(depth, stop), hidden, real, attention_mask, form, done)

        kept = applied.gather(2, places[:, None].expand(-1, mask.shape[1], -1))
        counts, hidden = kept.sum(-1, keepdim=True), hidden.float()  # at least 1, for [CLS]
        with torch.autocast(hidden.device.type, enabled=False):
            sums = kept @ hidden if self.config.pooling == "mean" else counts * hidden[:, :1]
        return output, torch.cat([sums, counts], dim=-1)

    def _classify(self, features: Tensor, output: Output) -> None:
        """`features` is (text, aspect, hidden)."""
        for index, (aspect, head) in enumerate(zip(self.config.aspects, self.heads, strict=True)):
            scores = head(features[:, index]).float()
            output.logits.append(scores[:, : len(aspect.classes)])
            if aspect.graded:
                output.grades[index] = scores[:, -1]

    def _keep_logits(
        self, selector: Selector, view: View, places: Tensor, candidates: Tensor, batch: Batch
    ) -> tuple[Tensor, Tensor | None]:
        """One gate's logits over the whole window, and each token's unit if it is no word piece."""
        gate = self.config.gate
        assert gate is not None
        own = selector(view)
        scores = torch.zeros_like(candidates).scatter(2, places[:, None].expand_as(own), own)
        scores = hann_smooth(scores, candidates, gate.smoothing)
        units = None if gate.unit == "piece" else number_units(batch.units(gate.unit))
        if units is not None:
            scores = unit_mean(scores, units)
        return selector.keep_logits(scores, candidates > 0, batch.droppable[:, None]), units


def _pool(sums: Tensor, owners: Tensor) -> Tensor:
    """(text, aspect, hidden), from each window's sums and, last, the number of tokens that it kept."""
    with torch.autocast(sums.device.type, enabled=False):
        by_text = (owners.T @ sums.flatten(1)).unflatten(1, sums.shape[1:])
    return by_text[..., :-1] / by_text[..., -1:]


def _log_chances(logits: Tensor, keep: Tensor, candidates: Tensor, owners: Tensor) -> Tensor:
    by_window = (functional.logsigmoid(torch.where(keep > 0, logits, -logits)) * candidates).sum(-1)
    return (owners[..., None] * by_window[:, None]).sum(0)


def remove_dropped(hidden: Tensor, places: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Move each window's kept tokens to its front, and cut the batch to the longest of them."""
    kept = mask.gather(1, places) > 0
    order = (~kept).int().argsort(dim=1, stable=True)[:, : int(kept.sum(1).max())]
    hidden = hidden.gather(1, order[..., None].expand(-1, -1, hidden.shape[-1]))
    return hidden, places.gather(1, order), kept.gather(1, order)
