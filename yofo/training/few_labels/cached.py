"""The frozen encoder's vectors of every word, computed once and held in memory."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from yofo.encoder.precision import mixed_precision
from yofo.encoder.pretrained import Pretrained
from yofo.methods.settings import FitSettings
from yofo.methods.votes import WordInputs, inputs_with_top
from yofo.methods.word.rarity import punctuation_of
from yofo.progress import progress_bar
from yofo.registry import method_of
from yofo.runtime.reader import BATCH_TOKENS
from yofo.runtime.text.pieces import Pieces
from yofo.text.batch import Batch, inference_groups

T = TypeVar("T")


class Setup(NamedTuple):
    seed: int
    device: torch.device  # of the encoder; the heads are fitted on the CPU
    progress: bool

    def counted(self, title: str, items: Sequence[T], unit: str = "fold") -> Iterator[T]:
        yield from progress_bar(title, len(items), unit, iterable=items, disable=not self.progress)


class Cached:
    def __init__(
        self,
        texts: Sequence[str],
        start: Pretrained,
        settings: FitSettings,
        depths: Sequence[int],
        setup: Setup,
    ) -> None:
        """It has the words' vectors at these depths, and each text's embedding from the top layer."""
        self.width, self.precision = start.config.hidden, settings.precision
        self.pieces = settings.splitter(start.tokenizer, start.config).split(texts)
        self.punctuation = punctuation_of(start.tokenizer, start.config.vocabulary)
        self.embeddings = np.zeros((len(texts), self.width), np.float32)
        # These two are by the id of a text's Pieces, which is what a batch knows it by.
        self._vectors: dict[int, dict[int, Tensor]] = {depth: {} for depth in depths}
        self._read: dict[int, Tensor] = {}
        with torch.random.fork_rng(devices=[]):
            method = method_of(settings)(settings, start.config, [])
        method.load_pretrained(start.weights)
        encoder, device = method.eval().to(setup.device).encoder, setup.device
        for group in setup.counted("encode", inference_groups(self.pieces, BATCH_TOKENS), "batch"):
            batch = Batch.of([self.pieces[row] for row in group]).to(device)
            with torch.no_grad(), mixed_precision(settings.precision, device):
                self._keep(group, batch, inputs_with_top(encoder, batch, depths or [0]))

    def _keep(self, rows: list[int], batch: Batch, by_depth: list[WordInputs]) -> None:
        def by_text(values: Tensor) -> dict[int, Tensor]:
            return dict(
                zip(map(id, batch.texts), values.cpu().split(batch.word_counts), strict=True)
            )

        _, read, top = by_depth[0]
        assert top is not None
        sums = top.new_zeros(len(rows), top.shape[1]).index_add(0, batch.word_owners, top)
        self.embeddings[rows] = sums[:, :-1].cpu().numpy()
        self._read |= by_text(read)
        for kept, words in zip(self._vectors.values(), by_depth, strict=False):
            kept |= by_text(words.vectors.half())

    def words(self, texts: Sequence[Pieces], depth: int) -> WordInputs:
        vectors = torch.cat([self._vectors[depth][id(text)] for text in texts]).float()
        return WordInputs(vectors, torch.cat([self._read[id(text)] for text in texts]))
