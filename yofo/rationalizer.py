"""A trained model, from texts to labels and the spans that they rest on."""

import os
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from yofo.devices import choose_device
from yofo.encoder.backends import BACKENDS, Backend
from yofo.encoder.precision import Precision, mixed_precision
from yofo.errors import UserError, log, suggest
from yofo.methods.inference import predict
from yofo.methods.protocol import Method
from yofo.runtime.calibration import text_vectors, unit_length
from yofo.runtime.explainer import BATCH_TOKENS, Explainer, as_column
from yofo.runtime.explanation import Explanations
from yofo.runtime.model import OnnxModel
from yofo.runtime.prediction import Prediction, RationaleUnit
from yofo.runtime.text.pieces import Pieces
from yofo.saving.folder import Model, load_model, save_model

_MOST_CANDIDATES = 50_000  # `suggest` chooses among a sample of this many texts


class Rationalizer:
    """Make one with `from_pretrained`."""

    def __init__(self, model: Model, backend: Backend = "auto") -> None:
        self._model, self._method, self._backend = model, model.method, backend
        self._explainer = _in_int8(model) if backend == "int8" else _in_torch(model, backend)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle has the weights on the CPU, so that it opens on a machine without a GPU."""
        on_cpu = self._method.device.type == "cpu"
        model = self._model if on_cpu else self._model._replace(method=deepcopy(self._method).cpu())
        return _unpickled, (model, self._backend, "cpu" if on_cpu else "auto")

    @property
    def certified(self) -> bool:
        """Whether each prediction is computed from the text of its spans alone."""
        return self._method.guarantees.certified

    @property
    def aspects(self) -> tuple[str, ...]:
        """The label columns that it learnt from, the main one first."""
        return tuple(aspect.name for aspect in self._method.aspects)

    @property
    def model(self) -> Model:
        return self._model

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
        device = device or "auto"
        if backend == "int8" and device not in ("auto", "cpu"):
            raise UserError(
                f"The int8 backend runs on a CPU, not on {device}. Leave one of the two out."
            )
        chosen, model = (
            choose_device("cpu" if backend == "int8" else device),
            load_model(Path(folder)),
        )
        model.method.to(chosen)
        return cls(model, backend)

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        save_model(Path(folder), self._model)

    def explain(
        self,
        texts: str | Iterable[str],
        *,
        unit: RationaleUnit | None = None,
        aspects: str | Iterable[str] | None = None,
        sparsity: float | None = None,
        batch_tokens: int = BATCH_TOKENS,
    ) -> Explanations:
        """One explanation per text, in order. A lone string counts as one text.

        `unit` asks for words or for sentences, `aspects` for some of the model's, and `sparsity` for
        a share of the words.
        """
        return self._explainer.explain(
            texts, unit=unit, aspects=aspects, sparsity=sparsity, batch_tokens=batch_tokens
        )

    def suggest(self, texts: Iterable[str], count: int = 50) -> list[int]:
        """The places of the texts that are most worth labelling next, the least certain first.

        Empty texts, repeated ones, and those whose labels it has learnt are passed over.
        """
        from yofo.data.seen import unseen_places  # late, since serving needs neither
        from yofo.evaluation.suggestions import most_worth_labelling

        if count < 1:
            raise UserError(f"The count is {count}. Ask for one text or more.")
        texts, main = as_column(texts), self._method.aspects[0]
        places = unseen_places(texts, self._model.origin.get("learnt_keys", ""), _MOST_CANDIDATES)
        if not (texts := [texts[place] for place in places]):
            return []
        explainer = replace(
            self._explainer, calibrations=[c.balanced() for c in self._model.calibrations]
        )
        answers = explainer.explain(texts, aspects=main.name)
        chances = np.array([one.aspects[main.name].class_probabilities for one in answers])
        vectors = text_vectors(explainer.splitter.split(texts), explainer.piece_table)
        vectors = unit_length(vectors - vectors.mean(0))
        return [places[row] for row in most_worth_labelling(chances, vectors, count, main.multi)]


def _unpickled(model: Model, backend: Backend, device: str) -> Rationalizer:
    model.method.to(choose_device(device))
    return Rationalizer(model, backend)


def _in_torch(model: Model, backend: Backend) -> Explainer:
    method = model.method
    on_gpu = method.device.type == "cuda"
    return Explainer(
        method.settings.splitter(model.tokenizer, method.config),
        partial(_predict, method, "auto" if backend == "auto" and on_gpu else "float32"),
        method.marker(),
        method.aspects,
        method.guarantees.certified,
        model.calibrations,
        model.familiarity,
        method.piece_table(),
    )


def _predict(
    method: Method,
    precision: Precision,
    texts: list[Pieces],
    aspects: list[int],
    sparsity: float | None,
    batch_tokens: int,
) -> list[list[Prediction]]:
    with mixed_precision(precision, method.device):
        return predict(method, texts, batch_tokens, sparsity=sparsity, aspects=aspects)


def _in_int8(model: Model) -> Explainer:
    """The model runs as its export does."""
    method = model.method
    if not method.encoder.layers:
        raise UserError(
            "The int8 backend runs the layers of a BERT, RoBERTa or DistilBERT. This model has none: "
            "it is a two-phase baseline, or has k = 0 or another encoder. Leave the backend out."
        )
    if method.votes is None:
        log.warning("Only a model whose words vote runs in int8, so this one runs in float32.")
        return _in_torch(model, "float32")
    from yofo.saving.export import export_parts  # late, since it needs the extra

    return OnnxModel(export_parts(model, int8=True), torch.get_num_threads()).explainer
