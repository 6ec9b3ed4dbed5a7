"""One encoder that drops tokens on the way up, and classifies from what is left."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from yofo.model.config import NetworkConfig
from yofo.model.encoder import Encoder
from yofo.model.gate import Gate, gumbel_keep, hann_smooth, number_units, unit_mean
from yofo.text.batch import Batch


@dataclass
class Output:
    logits: list[Tensor]  # per aspect: (text, class)
    masks: list[Tensor]  # per gate: (window, aspect, token), cumulative
    gate_logits: list[Tensor]  # per gate, in the same shape
    grades: dict[int, Tensor] = field(default_factory=dict)  # per graded aspect: (text,)
    # In training, each sentence's state, as (window, state), and its vector.
    groups: tuple[Tensor, Tensor] | None = None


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
        self.gates = nn.ModuleDict(
            {str(depth): Gate(gate, hidden, aspects, options.gate_bias) for depth in gate.depths}
            if gate and not config.certified
            else {}
        )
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
    ) -> Output:
        """Classify a batch.

        `select=False` keeps every token. `given`, a (window, aspect, token) mask, stands in for the
        gates from depth k up. `remove=False` masks dropped tokens where they would be removed.
        `thresholds` stand in for the network's own.
        """
        gate, layers = self.config.gate if select else None, self.config.encoder.layers
        form = gate.mask if gate else "renormalised"
        remove = remove and form == "renormalised" and not self.training
        if batch.frozen_output is None:
            start, hidden = 0, self.encoder.embeddings(batch.ids)
        else:
            start, hidden = self.options.frozen_layers, batch.frozen_output

        thresholds = self.thresholds if thresholds is None else thresholds
        output = Output([], [], [])
        mask = batch.real[:, None].expand(-1, len(self.heads), -1).float()
        real = batch.real
        # Where in the window each token of `hidden` stood, before any was removed.
        places = torch.arange(real.shape[1], device=real.device).expand_as(real)
        depths = sorted({start, *(gate.depths if gate else ())})
        for depth, stop in zip(depths, [*depths[1:], layers], strict=True):
            if gate and depth in gate.depths:
                logits, keep = self._choose(depth, hidden, places, mask, batch, thresholds)
                if given is not None and depth >= gate.k:
                    keep = given.float()
                mask = mask * torch.where(batch.droppable[:, None], keep, 1.0)
                output.masks.append(mask)
                output.gate_logits.append(logits)
                if remove and depth < layers:
                    hidden, places, real = remove_dropped(hidden, places, mask[:, 0])
            attention_mask = mask[:, 0] if output.masks and not remove else None
            hidden = self.encoder.run(range(depth, stop), hidden, real, attention_mask, form)

        kept = mask.gather(2, places[:, None].expand(-1, mask.shape[1], -1))
        self._classify(self.dropout(self._pool(hidden.float(), kept, batch.owners)), output)
        return output

    def _classify(self, features: Tensor, output: Output) -> None:
        """`features` is (text, aspect, hidden)."""
        for index, (aspect, head) in enumerate(zip(self.config.aspects, self.heads, strict=True)):
            scores = head(features[:, index]).float()
            output.logits.append(scores[:, : len(aspect.classes)])
            if aspect.graded:
                output.grades[index] = scores[:, -1]

    def _choose(
        self,
        depth: int,
        hidden: Tensor,
        places: Tensor,
        mask: Tensor,
        batch: Batch,
        thresholds: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """One gate's logits and its choice u_i, over the whole window."""
        gate = self.config.gate
        assert gate is not None
        scores = self.gates[str(depth)](hidden)
        logits = torch.zeros_like(mask).scatter(2, places[:, None].expand_as(scores), scores)
        logits = hann_smooth(logits, mask.detach() * batch.droppable[:, None], gate.smoothing)
        units = None if gate.unit == "piece" else number_units(batch.units(gate.unit))
        if units is not None:
            logits = unit_mean(logits, units)
        if self.training:
            return logits, gumbel_keep(logits, self.options.gate_noise, units)
        threshold = thresholds[:, None] if depth >= gate.k else 0.0
        return logits, (logits > threshold).float()

    def _pool(self, hidden: Tensor, kept: Tensor, owners: Tensor) -> Tensor:
        """(text, aspect, hidden). A window counts by the number of tokens that it kept."""
        counts = kept.sum(-1, keepdim=True)  # at least 1, for [CLS]
        with torch.autocast(hidden.device.type, enabled=False):
            sums = kept @ hidden if self.config.pooling == "mean" else counts * hidden[:, :1]
            by_text = owners.T @ torch.cat([sums, counts], dim=-1).flatten(1)
        by_text = by_text.unflatten(1, (kept.shape[1], -1))
        return by_text[..., :-1] / by_text[..., -1:]


def remove_dropped(hidden: Tensor, places: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Move each window's kept tokens to its front, and cut the batch to the longest of them."""
    kept = mask.gather(1, places) > 0
    order = (~kept).int().argsort(dim=1, stable=True)[:, : int(kept.sum(1).max())]
    hidden = hidden.gather(1, order[..., None].expand(-1, -1, hidden.shape[-1]))
    return hidden, places.gather(1, order), kept.gather(1, order)
