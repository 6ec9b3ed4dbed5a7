"""A trained model, from texts to labels and the spans that they rest on.

Torch is imported only where it is needed, since that takes longer than all else before a first answer.
"""

import os
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import asdict, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from yofo.devices import choose_device, is_surely_cpu
from yofo.encoder.backends import BACKENDS, Backend
from yofo.errors import UserError, suggest
from yofo.runtime.calibration import text_vectors, unit_length
from yofo.runtime.explanation import Explanations
from yofo.runtime.inputs import Texts, as_texts
from yofo.runtime.links import Identity
from yofo.runtime.prediction import RationaleUnit
from yofo.runtime.reader import BATCH_TOKENS
from yofo.saving.explainers import explainer_for
from yofo.saving.hashes import KEYS
from yofo.saving.stored import Stored, local_folder, read_folder, reporting_damage

if TYPE_CHECKING:
    from yofo.saving.folder import Model
    from yofo.themes.theme import Themes

_MOST_CANDIDATES = 50_000  # `suggest` chooses among a sample of this many texts


class Rationalizer:
    """A trained model. Make one with `from_pretrained`, or take a classifier's `rationalizer_`."""

    def __init__(self, model: "Model | Stored", backend: Backend = "auto") -> None:
        self._given, self._backend = model, backend
        self.record = model.record
        self.explainer = explainer_for(model, backend)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle has the weights on the CPU, so that it opens on a machine without a GPU, and no hashes."""
        model, record = (
            self._given,
            replace(self.record, **dict.fromkeys(KEYS, "")),  # type: ignore[arg-type]
        )
        if isinstance(model, Stored):
            model = model._replace(description=model.description | {"record": asdict(record)})
        else:
            model = model._replace(record=record)
        if isinstance(model, Stored) or model.method.device.type == "cpu":
            return Rationalizer, (model, self._backend)
        return _on_any_gpu, (model._replace(method=deepcopy(model.method).cpu()), self._backend)

    @classmethod
    def from_pretrained(
        cls, folder: str | os.PathLike[str], *, device: str | None = None, backend: Backend = "auto"
    ) -> Self:
        """Load a model.

        Args:
            folder: A model folder, or the name of one on the Hugging Face hub, as in `owner/name`.
            device: `auto`, which takes a GPU if there is one, `cpu`, `gpu`, or a device of torch's.
            backend: `auto` computes in float32 on a CPU and in bfloat16 on a GPU. The others are
                `float32`, `int8` for a CPU, and `torch`.
        """
        if backend not in BACKENDS:
            raise UserError(f"There is no backend {backend!r}. {suggest(str(backend), BACKENDS)}")
        if backend == "int8" and device not in (None, "auto", "cpu"):
            raise UserError(
                f"The int8 backend runs on a CPU, not on {device}. Leave one of the two out."
            )
        device, stored = (
            "cpu" if backend == "int8" else device or "auto",
            read_folder(local_folder(folder)),
        )
        if "runtime" in stored.description and backend != "torch" and is_surely_cpu(device):
            with reporting_damage(stored.folder):
                return cls(stored, backend)
        from yofo.saving.folder import model_of

        (model := model_of(stored)).method.to(choose_device(device))
        return cls(model, backend)

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Write a model folder. One that holds other files is refused, and notes in its README.md are kept.

        The hashes of its training texts go into `FOLDER.hashes.json` beside it. Keep that file as private as the texts.
        """
        from yofo.saving.folder import save_model

        save_model(Path(folder), self.model)

    @property
    def certified(self) -> bool:
        """Whether each prediction is computed from the text of its spans alone."""
        return self.explainer.certified

    @property
    def aspects(self) -> tuple[str, ...]:
        """The label columns that it learnt from, the main one first."""
        return tuple(aspect.name for aspect in self.explainer.known_aspects)

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The columns that were joined into its training texts. Empty where it does not know."""
        return tuple(self.record.text_columns)

    @property
    def query_column(self) -> str:
        """The column of its training texts' queries. It is empty if it reads none."""
        return (self.record.query_column or "query") * self.explainer.reads_query

    @property
    def has_score(self) -> bool:
        """Whether it predicts a number, so that its answers are `ScoreExplanation`s."""
        return isinstance(self.explainer.known_aspects[0].link, Identity)

    @cached_property
    def model(self) -> "Model":
        from yofo.saving.folder import model_of

        return model_of(self._given) if isinstance(self._given, Stored) else self._given

    def explain(
        self,
        texts: Texts,
        *,
        unit: RationaleUnit | None = None,
        aspects: str | Iterable[str] | None = None,
        sparsity: float | None = None,
        label: str | None = None,
        marks: bool = True,
        batch_tokens: int = BATCH_TOKENS,
    ) -> Explanations:
        """Classify texts, and mark the words that each label rests on.

        Args:
            texts: One text, or several. For a model that reads a query, each is a `(text, query)` pair.
            unit: `word` or `sentence`. By default it is the model's own.
            aspects: The label columns to answer for. By default it is all.
            sparsity: The share of the words to mark. By default the model chooses.
            label: The class whose evidence is marked, whether it is predicted or not.
            marks: False leaves the marks out, which is quicker.
            batch_tokens: The word pieces in a batch. Lower it to save memory.

        Returns:
            A list with an `Explanation` for each text, in order.
        """
        options: Any = {"unit": unit, "aspects": aspects, "sparsity": sparsity, "label": label}
        return self.explainer.explain(texts, **options, marks=marks, batch_tokens=batch_tokens)

    def predict(self, texts: Texts) -> list[Any]:
        """The main aspect's label for each text, and nothing else.

        It is a list where a text can have several, a number for a score, and None for an empty text.
        """
        return self.explainer.predict(texts)

    def suggest(self, texts: Texts, count: int = 50) -> list[int]:
        """The places of the texts that are most worth labelling next.

        Up to half are texts on which it disagrees with its teacher, and the rest are those that it is least certain of.
        Empty texts, repeated ones, and those whose labels it has learnt are passed over.
        """
        from yofo.data.seen import short_key, unpacked_keys, unseen_places
        from yofo.evaluation.suggestions import most_worth_labelling
        from yofo.targets import target_of

        if count < 1:
            raise UserError(f"The count is {count}. Ask for one text or more.")
        texts, main = as_texts(texts, self.explainer.reads_query), self.explainer.known_aspects[0]
        places = unseen_places(texts, self.record.learnt_keys, _MOST_CANDIDATES)
        if not (texts := [texts[place] for place in places]):
            return []
        reader = self.explainer.by_pieces
        vectors = text_vectors(reader.splitter.split(texts), reader.piece_table)
        vectors, chances = (
            unit_length(vectors - vectors.mean(0)),
            self.balanced_probabilities(texts),
        )
        margins = target_of(main).margins(chances)
        keys = unpacked_keys(self.record.disputed_keys)
        disputed = np.array([bool(keys) and short_key(text) in keys for text in texts])
        return [
            places[row] for row in most_worth_labelling(margins, chances, vectors, count, disputed)
        ]

    def themes(
        self,
        texts: Texts,
        label: str | None = None,
        *,
        labels: Iterable[Any] | None = None,
        by: Iterable[Any] | None = None,
        encoder: str | None = None,
        themes: str | os.PathLike[str] | None = None,
        count: int | None = None,
        ignore: Iterable[str] = (),
        dates: str | None = None,
    ) -> "Themes":
        """Group the clauses that hold the evidence for a class by what they are about.

        Args:
            texts: Some hundreds of texts, or more.
            label: The class. By default it is each one but the background.
            labels: Each text's known class or classes, with None where the model is to decide.
            by: Each text's product, region or date, by which the counts are split.
            encoder: The pre-trained encoder that compares the clauses. By default it is the one that
                the model was made from, which has to be in the cache or on the hub.
            themes: A themes.yaml to count by. What fits none of its themes is grouped into new ones.
            count: How many themes to look for in each class. By default it fits the texts.
            ignore: Words or phrases that must make no theme.
            dates: How to read the dates of `by`: `DMY`, `MDY`, `YMD`, a format of `strptime`, or `off`.

        Returns:
            A list of `Theme`, with the largest first.
        """
        from yofo.themes.definitions import read_definitions
        from yofo.themes.find import find_themes, given_classes
        from yofo.themes.reading import Steering
        from yofo.themes.trends import grouping, split_by
        from yofo.themes.vectors import embedder_for

        texts = as_texts(texts, self.explainer.reads_query)
        known, cells = (
            [None] * len(texts) if given is None else list(given) for given in (labels, by)
        )
        if not len(texts) == len(known) == len(cells):
            raise UserError(f"`labels` and `by` need a value for each of the {len(texts)} texts.")
        groups = None if by is None else grouping(cells, "by", dates)
        classes = given_classes(known, self.explainer.known_aspects[0].classes)
        embedder = partial(embedder_for, self._given, encoder, texts)
        if count is not None and count < 1:
            raise UserError(f"The count is {count}. Ask for one theme or more.")
        given = (
            read_definitions(Path(themes), self.explainer.known_aspects[0].classes)
            if themes
            else ()
        )
        words = [ignore] if isinstance(ignore, str) else list(ignore)
        steering = Steering(given, count, [word for word in words if word.strip()])
        label = None if label is None else str(label)
        grouped = find_themes(self.explainer, texts, label, classes, embedder, steering)
        if groups:
            split_by(grouped, groups)
        return grouped

    def balanced_probabilities(self, texts: list[str]) -> np.ndarray:
        """(text, class), of the main aspect, as if all classes were equally common."""
        balanced = [calibration.balanced() for calibration in self.explainer.calibrations]
        explainer, main = replace(self.explainer, calibrations=balanced), self.aspects[0]
        answers = explainer.explain(texts, aspects=main, marks=False)
        return np.array([one.aspects[main].class_probabilities for one in answers], dtype=float)


def _on_any_gpu(model: "Model", backend: Backend) -> Rationalizer:
    model.method.to(choose_device())
    return Rationalizer(model, backend)
