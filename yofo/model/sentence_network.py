"""The network whose windows are sentences, each encoded alone and kept or dropped whole.

Nothing passes between sentences but through the gate's choice. So once the mask is given, the
logits are a function of the kept sentences alone: that is the certificate.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from yofo.model.config import NetworkConfig
from yofo.model.network import Network, Output, TrainingOptions
from yofo.model.sentence_gate import SentenceGate, gumbel_assign
from yofo.text.batch import Batch
from yofo.text.pieces import NO_WORD

_CHUNK_TOKENS = 2048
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
        for rows, width in _chunks(batch.real):
            ids, real = batch.ids[rows, :width], batch.real[rows, :width]
            hidden[rows, :width] = self.encoder(ids, real, self.options.frozen_layers).float()
        return hidden[batch.real]

    def sentence_vectors(self, batch: Batch) -> Tensor:
        """(window, hidden): the mean of each sentence's tokens after the last layer."""
        if batch.frozen_output is not None and self.caches_window_means:
            return batch.frozen_output[:, 0]
        vectors = torch.zeros(len(batch.ids), self.config.encoder.hidden, device=self.device)
        for rows, width in _chunks(batch.real):
            real = batch.real[rows, :width]
            if batch.frozen_output is None:
                start, hidden = 0, self.encoder.embeddings(batch.ids[rows, :width])
            else:
                start, hidden = self.options.frozen_layers, batch.frozen_output[rows, :width]
            for layer in self.encoder.layers[start:]:
                hidden = layer(hidden, real)
            vectors[rows] = (hidden.float() * real[..., None]).sum(1) / real.sum(1, keepdim=True)
        return vectors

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
        counts = batch.owners.sum(0).long()
        present = torch.arange(int(counts.max()), device=self.device) < counts[:, None]

        def by_text(values: Tensor) -> Tensor:
            return values.new_zeros(*present.shape, *values.shape[1:]).index_put((present,), values)

        states = self.sentence_gate(by_text(self.dropout(vectors)), by_text(sizes))
        logits = self.sentence_gate.keep_logits(states.detach(), by_text(sizes))
        if self.training:
            assigned = gumbel_assign(states[present], self.options.gate_noise)
            output.groups = (assigned, vectors.detach())
            return logits[present], assigned[:, : len(self.heads)]
        # With nothing kept, a prediction would rest on nothing.
        best = functional.one_hot(logits.argmax(1), logits.shape[1]).mT.bool()
        return logits[present], ((logits > thresholds) | best)[present].float()


def build_network(config: NetworkConfig, options: TrainingOptions | None = None) -> Network:
    return (SentenceNetwork if config.certified else Network)(config, options)


def _chunks(real: Tensor) -> list[tuple[Tensor, int]]:
    """Rows of like length and their width. Sentences differ too much to be padded to one."""
    lengths, order = real.sum(1).sort(descending=True, stable=True)
    widths, chunks, first = lengths.tolist(), [], 0
    while first < len(widths):
        stop = first + max(1, _CHUNK_TOKENS // widths[first])
        chunks.append((order[first:stop], widths[first]))
        first = stop
    return chunks
