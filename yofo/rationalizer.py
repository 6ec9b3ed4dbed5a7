"""A trained model, from texts to labels and the spans that they rest on."""

import os
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
import torch

from yofo.encoder.backends import BACKENDS, Backend
from yofo.encoder.precision import Precision, mixed_precision
from yofo.errors import UserError, suggest
from yofo.explanation import AspectExplanation, Explanation, Explanations, ScoredSpan
from yofo.methods.inference import BATCH_TOKENS, Prediction, predict
from yofo.methods.marking import marked
from yofo.methods.protocol import Aspect, RationaleUnit
from yofo.saving.folder import Model, load_model, save_model
from yofo.text.words import runs, word_spans

_BLOCK_TEXTS = 2048


class Rationalizer:
    """Make one with `from_pretrained`."""

    def __init__(self, model: Model, backend: Backend = "auto") -> None:
        self._model, self._method = model, (method := model.method)
        on_gpu = method.device.type == "cuda"
        self._precision: Precision = "auto" if backend == "auto" and on_gpu else "float32"
        if backend == "int8":
            if not method.encoder.layers:
                raise UserError(
                    "The int8 backend runs the layers of a BERT, RoBERTa or DistilBERT. This model has "
                    "none: it is a two-phase baseline, or has k = 0 or another encoder. Leave the "
                    "backend out."
                )
            from yofo.encoder.int8 import Int8

            method.encoder.runtime = Int8()
        self._splitter = method.settings.splitter(model.tokenizer, method.config)

    @property
    def certified(self) -> bool:
        """Whether each prediction is computed from the text of its spans alone."""
        return self._method.guarantees.certified

    @property
    def aspects(self) -> tuple[str, ...]:
        """The label columns that it learnt from, the main one first."""
        return tuple(aspect.name for aspect in self._method.aspects)

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The columns that were joined into its training texts. Empty where it does not know."""
        return tuple(self._model.origin.get("text_columns", ()))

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
        model = load_model(Path(folder))
        model.method.to(device)
        return cls(model, backend)

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        save_model(Path(folder), self._model)

    def explain(
        self,
        texts: str | Iterable[str],
        *,
        unit: RationaleUnit | None = None,
        sparsity: float | None = None,
        batch_tokens: int = BATCH_TOKENS,
    ) -> Explanations:
        """One explanation per text, in order. A lone string counts as one text.

        `unit` asks for words or for sentences, and `sparsity` for a share of the words.
        """
        if unit not in (None, *get_args(RationaleUnit)):
            raise UserError(f"There is no unit {unit!r}. Choose word or sentence.")
        if sparsity is not None and not 0 < sparsity <= 1:
            raise UserError(
                f"The sparsity is the share of words to keep, and {sparsity} is not one. "
                "Give a number above 0 and at most 1, such as 0.3."
            )
        texts = [texts] if isinstance(texts, str) else list(texts)
        for index, text in enumerate(texts):
            if not isinstance(text, str):
                raise TypeError(f"Text {index} is a {type(text).__name__}. Pass strings only.")
        explanations = Explanations()
        # In blocks, so that only the results grow with the number of texts.
        for first in range(0, len(texts), _BLOCK_TEXTS):
            block = texts[first : first + _BLOCK_TEXTS]
            explanations += self._explain(block, unit or self._method.unit, sparsity, batch_tokens)
        return explanations

    def _explain(
        self, texts: list[str], unit: RationaleUnit, sparsity: float | None, batch_tokens: int
    ) -> Iterator[Explanation]:
        method, pieces = self._method, self._splitter.split(texts)
        # For the other unit, the gate keeps at least its own share, and the choice is among that.
        own = unit == method.unit
        share = sparsity if own or (sparsity or 0) > (method.settings.fixed_share or 0) else None
        with mixed_precision(self._precision, method.device):
            by_text = predict(method, pieces, batch_tokens, sparsity=share)
        for text, split, predictions in zip(texts, pieces, by_text, strict=True):
            words = word_spans(text)
            found = {
                aspect.name: _explain_aspect(
                    words, aspect, marked(method, n, one, text, unit, sparsity)
                )
                for n, (aspect, one) in enumerate(zip(method.aspects, predictions, strict=True))
            }
            yield Explanation(text, found, split.truncated, self.certified and own)


def _explain_aspect(words: np.ndarray, aspect: Aspect, found: Prediction) -> AspectExplanation:
    scores, layers, spans = found.word_scores.tolist(), found.drop_layers.tolist(), []
    for first, stop in runs(found.kept):
        start, end = int(words[first, 0]), int(words[stop - 1, 1])
        spans.append(ScoredSpan(start, end, max(scores[first:stop])))
        layers[first:stop] = [None] * (stop - first)
    best, chances = found.probabilities.argmax(), array("f", found.probabilities.tobytes())
    votes: tuple[Any, ...] = ()
    if found.weights is not None:
        votes = array("q", words.tobytes()), array("f", found.weights.tobytes())
    answer = aspect.classes[best], chances[best], tuple(spans), tuple(scores), tuple(layers)
    return AspectExplanation(*answer, aspect.classes, chances, *votes)
