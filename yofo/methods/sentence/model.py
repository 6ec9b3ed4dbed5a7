"""The network whose windows are sentences, each encoded alone and kept or dropped whole.

Nothing passes between sentences but through the gate's choice. So once the mask is given, the
logits are a function of the kept sentences alone: that is the certificate.
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from yofo.encoder.config import NetworkConfig
from yofo.methods.protocol import Output
from yofo.methods.sentence.gate import SentenceGate, gumbel_assign
from yofo.methods.yofo.model import Network, TrainingOptions
from yofo.text.batch import Batch
from yofo.text.pieces import NO_WORD

_CPU_CHUNK, _GPU_CHUNK = 2048, 16384  # padded tokens
_PRIOR_PIECES = 6.0  # draws the prediction from a very short rationale towards the head's bias


class SentenceNetwork(Network):
    centre: Tensor  # (hidden,): with `spread`, it standardises the sentence vectors
    spread: Tensor

    def __init__(self, config: NetworkConfig, options: TrainingOptions | None = None) -> None:
        super().__init__(config, options)
        gate, hidden = config.gate, config.encoder.hidden
        assert gate is not None
        assert gate.sentences is not None
        self.sentence_gate = SentenceGate(
            gate.sentences, hidden, gate.scale, self.options.gate_bias
        )
        self.register_buffer("centre", torch.zeros(hidden))
        self.register_buffer("spread", torch.ones(hidden))
        for weights in self.heads.parameters():
            nn.init.zeros_(weights)

    @property
    def caches_window_means(self) -> bool:
        return self.options.frozen_layers == self.config.encoder.layers

    def frozen_output(self, batch: Batch) -> Tensor:
        if self.caches_window_means:
            return self.sentence_vectors(batch)
        hidden = torch.zeros(*batch.ids.shape, self.config.encoder.hidden, device=self.device)
        for rows, block, _ in self._encoded(batch, self.options.frozen_layers):
            hidden[rows, : block.shape[1]] = block
        return hidden[batch.real]

    def sentence_vectors(self, batch: Batch) -> Tensor:
        """(window, hidden): the mean of each sentence's tokens after the last layer."""
        if batch.frozen_output is not None and self.caches_window_means:
            return batch.frozen_output[:, 0]
        sums = torch.zeros(len(batch.ids), self.config.encoder.hidden, device=self.device)
        for rows, block, real in self._encoded(batch, self.config.encoder.layers):
            sums[rows] = (block if real is None else block * real[..., None]).sum(1)
        return sums / batch.real.sum(1, keepdim=True)

    def _encoded(self, batch: Batch, depth: int) -> Iterator[tuple[Tensor, Tensor, Tensor | None]]:
        """Some rows at a time, their output of layer `depth`, and what is real if it is padded."""
        cached = batch.frozen_output
        layers = range(0 if cached is None else self.options.frozen_layers, depth)

        def inputs(rows: Tensor, width: int) -> Tensor:
            if cached is None:
                return self.encoder.embeddings(batch.ids[rows, :width])
            return cached[rows, :width]

        if self.encoder.skips_padding:
            for rows, block in self.encoder.unpadded(layers, batch.real, inputs):
                yield rows, block, None
            return
        for rows, width in batch.chunks(_CPU_CHUNK if batch.ids.is_cpu else _GPU_CHUNK):
            real = batch.real[rows, :width]
            yield rows, self.encoder.run(layers, inputs(rows, width), real).float(), real

    def standardise_by(self, vectors: Tensor) -> None:
        spread = vectors.std(0, correction=0)
        self.centre.copy_(vectors.mean(0))
        # Some encoders have a unit that never moves, and its rounding errors are no feature.
        self.spread.copy_(spread.clamp_min(spread.mean() / 10 + 1e-6))

    def forward(
        self,
        batch: Batch,
        select: bool = True,
        given: Tensor | None = None,
        remove: bool = True,
        thresholds: Tensor | None = None,
        progress: float = 1.0,
    ) -> Output:
        vectors = (self.sentence_vectors(batch) - self.centre) / self.spread
        sizes = (batch.words != NO_WORD).sum(1).float()
        output = Output([], [], [])
        with torch.autocast(vectors.device.type, enabled=False):
            keep = torch.ones(len(sizes), len(self.heads), device=self.device)
            if select:
                thresholds = self.thresholds if thresholds is None else thresholds
                logits, keep = self._choose_sentences(vectors, sizes, batch, thresholds, output)
                keep = keep if given is None else given[..., 0].float()
                output.masks.append(keep[..., None] * batch.real[:, None])
                output.gate_logits.append(logits[..., None].expand_as(output.masks[0]))
            weights = (keep * sizes[:, None])[..., None] * batch.owners[:, None]
            sums = torch.einsum("wat,wh->tah", weights, self.dropout(vectors))
            self._classify(sums / (weights.sum(0).T[..., None] + _PRIOR_PIECES), output)
        return output

    def _choose_sentences(
        self, vectors: Tensor, sizes: Tensor, batch: Batch, thresholds: Tensor, output: Output
    ) -> tuple[Tensor, Tensor]:
        """The logits and the choice, as (window, aspect)."""
        grid = batch.owners.shape[1], batch.most_windows

        def by_text(values: Tensor) -> Tensor:
            empty = values.new_zeros(grid[0] * grid[1], *values.shape[1:])
            return empty.index_copy(0, batch.slots, values).unflatten(0, grid)

        def by_window(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, batch.slots)

        states = self.sentence_gate(by_text(self.dropout(vectors)), by_text(sizes))
        logits = self.sentence_gate.keep_logits(states, by_text(sizes))
        if self.training:
            assigned = gumbel_assign(by_window(states), self.options.gate_noise)
            output.groups = (assigned, vectors.detach())
            return by_window(logits), assigned[:, : len(self.heads)]
        # With nothing kept, a prediction would rest on nothing.
        best = torch.zeros_like(logits, dtype=torch.bool).scatter_(1, logits.argmax(1, True), True)
        return by_window(logits), by_window((logits > thresholds) | best).float()
