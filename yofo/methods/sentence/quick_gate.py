"""A sentence gate that needs no transformer layer: it sees only which word pieces a sentence has."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from yofo.encoder.vectors import AnyEncoder, piece_vectors
from yofo.methods.sentence.gate import SentenceGate, by_text, sentence_sizes
from yofo.methods.sentence.settings import SentenceSettings
from yofo.runtime.text.pieces import NO_WORD
from yofo.text.batch import Batch

_CUES, _WIDE, _NARROW = 64, 256, 32


class QuickGate(nn.Module):
    def __init__(self, settings: SentenceSettings, hidden: int, aspects: int) -> None:
        super().__init__()
        self.dropout = settings.light_dropout
        self.cues = nn.Linear(hidden, _CUES)
        self.wide, self.narrow = nn.Linear(_CUES, _WIDE), nn.Linear(_WIDE, _NARROW)
        self.gate = SentenceGate(settings, _NARROW, aspects)

    def forward(self, encoder: AnyEncoder, batch: Batch) -> Tensor:
        """(text, sentence, state) logits."""
        with torch.autocast(batch.ids.device.type, enabled=False):
            features = self.narrow(self.wide(self._strongest_cues(encoder, batch)).relu()).relu()
            return self.gate(by_text(features, batch), by_text(sentence_sizes(batch), batch))

    def _strongest_cues(self, encoder: AnyEncoder, batch: Batch) -> Tensor:
        """(window, cue). A mean over the pieces would drown one telling word in a long sentence."""
        pieces, places = batch.ids[batch.words != NO_WORD].unique(return_inverse=True)
        vectors = functional.layer_norm(piece_vectors(encoder, pieces), [encoder.width])
        cues = self.cues(functional.dropout(vectors, self.dropout, self.training)).relu()
        sizes = sentence_sizes(batch).long()
        return functional.embedding_bag(places, cues, sizes.cumsum(0) - sizes, mode="max")
