"""A trained model, from texts to labels and the spans that they rest on."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import torch

from yofo.encoder.backends import BACKENDS, Backend
from yofo.encoder.precision import Precision, mixed_precision
from yofo.errors import UserError, suggest
from yofo.explanation import AspectExplanation, Explanation, Explanations, ScoredSpan
from yofo.methods.inference import BATCH_TOKENS, Prediction, predict
from yofo.methods.protocol import Aspect
from yofo.saving.folder import Model, load_model, save_model
from yofo.text.words import runs, word_spans


class Rationalizer:
    """Make one with `from_pretrained`."""

    def __init__(self, model: Model, backend: Backend = "auto") -> None:
        self._model, self._method = model, (method := model.method)
        on_gpu = method.device.type == "cuda"
        self._precision: Precision = "auto" if backend == "auto" and on_gpu else "float32"
        if backend == "int8":
            if not method.encoder.layers:
                raise UserError(
                    "The int8 backend runs an encoder's layers, and this model has none, as no "
                    "two-phase baseline has. Leave the backend out."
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
        sparsity: float | None = None,
        batch_tokens: int = BATCH_TOKENS,
    ) -> Explanations:
        """One explanation per text, in order. A lone string counts as one text.

        `sparsity` asks for another share of the words than the model was trained to keep.
        """
        if sparsity is not None and not 0 < sparsity <= 1:
            raise UserError(
                f"The sparsity is the share of words to keep, and {sparsity} is not one. "
                "Give a number above 0 and at most 1, such as 0.3."
            )
        texts = [texts] if isinstance(texts, str) else list(texts)
        for index, text in enumerate(texts):
            if not isinstance(text, str):
                raise TypeError(f"Text {index} is a {type(text).__name__}. Pass strings only.")
        pieces = self._splitter.split(texts)
        with mixed_precision(self._precision, self._method.device):
            by_text = predict(self._method, pieces, batch_tokens, sparsity=sparsity)
        explanations = Explanations()
        for text, split, predictions in zip(texts, pieces, by_text, strict=True):
            words = word_spans(text).tolist()
            found = {
                aspect.name: _explain_aspect(words, aspect, prediction)
                for aspect, prediction in zip(self._method.aspects, predictions, strict=True)
            }
            explanations.append(Explanation(text, found, split.truncated, self.certified))
        return explanations


def _explain_aspect(
    words: list[list[int]], aspect: Aspect, prediction: Prediction
) -> AspectExplanation:
    scores, layers = prediction.word_scores.tolist(), prediction.drop_layers.tolist()
    probabilities = dict(zip(aspect.classes, prediction.probabilities.tolist(), strict=True))
    label, spans = aspect.classes[prediction.probabilities.argmax()], []
    for first, stop in runs(prediction.kept):
        spans.append(ScoredSpan(words[first][0], words[stop - 1][1], max(scores[first:stop])))
        layers[first:stop] = [None] * (stop - first)
    return AspectExplanation(
        label, probabilities[label], tuple(spans), tuple(scores), tuple(layers), probabilities
    )
