"""A trained model, from texts to labels and the spans that they rest on."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import torch
from tokenizers import Tokenizer

from yofo.encoder.backends import BACKENDS, Backend
from yofo.encoder.config import Aspect
from yofo.encoder.precision import mixed_precision
from yofo.errors import UserError, suggest
from yofo.explanation import AspectExplanation, Explanation, Explanations, ScoredSpan
from yofo.methods.inference import BATCH_TOKENS, Reading, read
from yofo.methods.yofo.model import Network
from yofo.saving.folder import load_model, save_model
from yofo.settings import YOFO, Precision
from yofo.text.pieces import PieceSplitter
from yofo.text.words import runs, word_spans


class Rationalizer:
    """Make one with `from_pretrained`."""

    def __init__(
        self,
        network: Network,
        tokenizer: Tokenizer,
        origin: dict[str, object],
        backend: Backend = "auto",
    ) -> None:
        self._network, self._origin = network, origin
        self._precision: Precision = (
            "auto" if backend == "auto" and network.device.type == "cuda" else "float32"
        )
        if backend == "int8":
            if network.config.method != YOFO:
                raise UserError("A two-phase baseline has no int8 form. Leave the backend out.")
            from yofo.encoder.int8 import Int8

            network.encoder.runtime = Int8()
        self._splitter = PieceSplitter.for_network(tokenizer, network.config)

    @property
    def certified(self) -> bool:
        """Whether each prediction is computed from the text of its spans alone."""
        return self._network.config.certified

    @property
    def aspects(self) -> tuple[str, ...]:
        """The label columns that it learnt from, the main one first."""
        return tuple(aspect.name for aspect in self._network.config.aspects)

    @classmethod
    def from_pretrained(
        cls, folder: str | os.PathLike[str], *, device: str | None = None, backend: Backend = "auto"
    ) -> Self:
        """Load a model folder, onto a GPU if there is one and `device` does not say otherwise.

        `backend="auto"` computes in float32 on a CPU and in bfloat16 on a GPU. "int8" is for a CPU.
        """
        if backend not in BACKENDS:
            raise UserError(f"There is no backend {backend!r}. {suggest(str(backend), BACKENDS)}")
        device = device or ("cuda" if backend != "int8" and torch.cuda.is_available() else "cpu")
        if backend == "int8" and torch.device(device).type != "cpu":
            raise UserError(
                f"The int8 backend runs on a CPU, not on {device}. Leave one of the two out."
            )
        network, tokenizer, origin = load_model(Path(folder))
        return cls(network.to(device), tokenizer, origin, backend)

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        save_model(Path(folder), self._network, self._splitter.tokenizer, self._origin)

    def explain(
        self,
        texts: str | Iterable[str],
        *,
        sparsity: float | None = None,
        batch_tokens: int = BATCH_TOKENS,
    ) -> Explanations:
        """One explanation per text, in order. A lone string counts as one text.

        `sparsity` asks for another share of the words than the model was trained to keep.
        """
        thresholds = None if sparsity is None else self._thresholds_for(sparsity)
        texts = [texts] if isinstance(texts, str) else list(texts)
        for index, text in enumerate(texts):
            if not isinstance(text, str):
                raise TypeError(f"Text {index} is a {type(text).__name__}. Pass strings only.")
        pieces = self._splitter.split(texts)
        with mixed_precision(self._precision, self._network.device):
            all_readings = read(self._network, pieces, batch_tokens, thresholds=thresholds)
        explanations = Explanations()
        for text, split, readings in zip(texts, pieces, all_readings, strict=True):
            words = word_spans(text).tolist()
            found = {
                aspect.name: _explain_aspect(words, aspect, reading)
                for aspect, reading in zip(self._network.config.aspects, readings, strict=True)
            }
            explanations.append(Explanation(text, found, split.truncated, self.certified))
        return explanations

    def _thresholds_for(self, sparsity: float) -> torch.Tensor:
        if not 0 < sparsity <= 1:
            raise UserError(
                f"The sparsity is the share of words to keep, and {sparsity} is not one. "
                "Give a number above 0 and at most 1, such as 0.3."
            )
        table = self._network.share_thresholds
        if table.isnan().any():
            raise UserError(
                "This model holds no thresholds for other shares. Leave the sparsity out, "
                "or train it again."
            )
        if sparsity == 1:
            return torch.full_like(table[:, 0], -torch.inf)
        percent = int(100 * sparsity)
        return table[:, percent].lerp(table[:, percent + 1], 100 * sparsity - percent)


def _explain_aspect(words: list[list[int]], aspect: Aspect, reading: Reading) -> AspectExplanation:
    scores, layers = reading.word_scores.tolist(), reading.drop_layers.tolist()
    probabilities = dict(zip(aspect.classes, reading.probabilities.tolist(), strict=True))
    label, spans = aspect.classes[reading.probabilities.argmax()], []
    for first, stop in runs(reading.kept):
        spans.append(ScoredSpan(words[first][0], words[stop - 1][1], max(scores[first:stop])))
        layers[first:stop] = [None] * (stop - first)
    return AspectExplanation(
        label, probabilities[label], tuple(spans), tuple(scores), tuple(layers), probabilities
    )
