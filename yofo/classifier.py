"""YOFO as a scikit-learn estimator. It trains in this process, and needs no git, DVC or Ray."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils.validation import check_is_fitted

from yofo.data.corpus import Corpus, Row
from yofo.data.own.gold import GOLD_FORMS, gold_spans
from yofo.data.own.overview import left_out_lines
from yofo.devices import choose_device
from yofo.errors import UserError, log
from yofo.rationalizer import Rationalizer
from yofo.run.prepare import prepare
from yofo.run.resolve import resolve
from yofo.run.train import train
from yofo.runtime.explanation import AspectExplanation, Explanations
from yofo.text.label_sets import written_set
from yofo.text.values import as_text
from yofo.training.fit import run_here

_ASPECT = "label"


class RationaleClassifier(ClassifierMixin, BaseEstimator):
    """A text classifier that marks the words that it rests on.

    The arguments are the `train` keys of params.yaml, and `settings` holds any others. None takes
    the value that `yofo train` would. `dev_share` of the texts set the thresholds.
    """

    def __init__(
        self,
        recipe: str = "auto",
        *,
        encoder: str | None = None,
        sparsity: float | None = None,
        epochs: int | None = None,
        device: str = "auto",
        settings: Mapping[str, Any] | None = None,
        dev_share: float = 0.1,
        random_state: int = 0,
        verbose: bool = True,
    ) -> None:
        self.recipe, self.encoder, self.sparsity, self.epochs = recipe, encoder, sparsity, epochs
        self.device, self.settings, self.dev_share = device, settings, dev_share
        self.random_state, self.verbose = random_state, verbose

    def fit(self, X: Iterable[str], y: Any, rationales: Iterable[Any] | None = None) -> Self:
        """`y` has a label for each text, a list of labels, or a row of 0 and 1.

        `rationales` has None for most texts, and the right words of a few: quoted, as spans, or as
        a 0 or 1 for each word.
        """
        texts, labels = _texts(X), self._labels(y)
        marks = [None] * len(texts) if rationales is None else list(rationales)
        if not len(texts) == len(labels) == len(marks):
            raise UserError(
                f"There are {len(texts)} texts, {len(labels)} labels and {len(marks)} rationales. "
                "Give one of each for every text, with None for no rationale."
            )
        if len(self.classes_) < 2:
            raise UserError("A classifier needs two classes. Add texts of another.")
        if not 0 < self.dev_share < 1:
            raise UserError(f"dev_share is {self.dev_share}. Give a share between 0 and 1.")
        device = choose_device(self.device)
        params = resolve(self._given(device.type == "cpu"))
        rows = list(map(_row, range(len(texts)), texts, labels, marks))
        splits = prepare(Corpus(rows, test=[], own=True), params)
        for line in left_out_lines(splits.summary, "text"):
            log.warning(line)
        run = partial(run_here, device=device, progress=self.verbose)
        model = train(splits, params, run, device).model
        for warning in model.origin["warnings"]:
            log.warning("Warning: %s", warning)
        model.method.to(device)
        self.rationalizer_ = Rationalizer(model)
        return self

    def predict(self, X: Iterable[str]) -> Any:
        """In the form that `y` had."""
        answers = self._answers(X)
        places = {as_text(name): n for n, name in enumerate(self.classes_.tolist())}
        if self._form == "label":
            return self.classes_[[places[found.label] for found in answers]]
        sets = [sorted(places[one.label] for one in found.labels or ()) for found in answers]
        if self._form == "lists":
            return [self.classes_[own].tolist() for own in sets]
        return MultiLabelBinarizer(classes=self.classes_).fit_transform(sets)

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """(text, class), calibrated, in the order of `classes_`."""
        names = list(map(as_text, self.classes_.tolist()))  # the model may lack one of a single row
        by_name = (answer.probabilities for answer in self._answers(X))
        chances = np.array([[of_text.get(name, 0) for name in names] for of_text in by_name], float)
        chances = chances.reshape(-1, len(self.classes_))
        return chances / chances.sum(1, keepdims=True) if self._form == "label" else chances

    def score(self, X: Iterable[str], y: Any, sample_weight: Any = None) -> float:
        """The accuracy. Several labels count as right only all together."""
        if self._form != "lists":
            return float(super().score(X, y, sample_weight))
        right = [set(own) == set(wanted) for own, wanted in zip(self.predict(X), y, strict=True)]
        return float(np.average(right, weights=sample_weight))

    def explain(self, X: str | Iterable[str], **options: Any) -> Explanations:
        """As `Rationalizer.explain`. The one aspect is called "label"."""
        check_is_fitted(self, "rationalizer_")
        return self.rationalizer_.explain(X if isinstance(X, str) else _texts(X), **options)

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """The pipeline's model folder, for `Rationalizer.from_pretrained` and the commands."""
        check_is_fitted(self, "rationalizer_")
        self.rationalizer_.save_pretrained(folder)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags

    def _answers(self, X: Iterable[str]) -> list[AspectExplanation]:
        return [one.aspects[_ASPECT] for one in self.explain(_texts(X))]

    def _labels(self, y: Any) -> list[str]:
        """Sets `classes_`, and returns each text's label as a table has it."""
        y = y.toarray() if hasattr(y, "toarray") else y
        if getattr(y, "ndim", 1) == 2:
            y = np.asarray(y)
            if y.shape[1] > 1:
                if not np.isin(y, (0, 1)).all():
                    raise UserError("y has several columns, so it may hold only 0 and 1.")
                self._form, self.classes_ = "indicators", np.arange(y.shape[1])
                return [written_set(map(str, np.flatnonzero(row))) for row in y]
            y = y[:, 0]
        given = list(y)
        several = any(isinstance(one, list | tuple | set | np.ndarray) for one in given)
        sets = [[one] if np.isscalar(one) or not several else one for one in given]
        for number, own in enumerate(sets):
            if own is None or not all(np.isscalar(one) and _name(one).strip() for one in own):
                raise UserError(f"Text {number} has no label. Give it one, or leave it out.")
        self._form = "lists" if several else "label"
        self.classes_ = np.unique([one for own in sets for one in own])
        names = np.array(
            [_name(one) for own in sets for one in np.asarray(list(own))], dtype=object
        )
        if set(names) != set(map(as_text, self.classes_.tolist())):
            raise UserError("y has labels of several types. Make them all strings or all numbers.")
        return [written_set(map(_name, own)) if several else _name(own[0]) for own in sets]

    def _given(self, on_cpu: bool) -> dict[str, Any]:
        """The arguments by their keys in params.yaml."""
        section = {"recipe": self.recipe, "encoder": self.encoder, "sparsity": self.sparsity}
        section |= {"epochs": self.epochs, "device": "cpu" if on_cpu else "auto"}
        given: dict[str, Any] = {
            f"train.{key}": v for key, v in (section | {**(self.settings or {})}).items()
        }
        given |= {"seed": self.random_state or 0, "prepare.file": "X", "prepare.aspect": _ASPECT}
        given |= {"prepare.labels": [{"column": _ASPECT, "multi": self._form != "label"}]}
        given |= {"prepare.dev_share": self.dev_share, "prepare.test_share": 0.0}
        return {key: v.item() if isinstance(v, np.generic) else v for key, v in given.items()}


def _name(label: Any) -> str:
    return as_text(label.item() if isinstance(label, np.generic) else label)


def _texts(given: Any) -> list[str]:
    if getattr(given, "ndim", 1) == 2 and given.shape[1] == 1:
        given = np.asarray(given)[:, 0]
    if isinstance(given, str) or getattr(given, "ndim", 1) != 1:
        raise UserError("X has to be one column of texts, such as a list or frame['text'].")
    for number, text in enumerate(texts := list(given)):
        if not isinstance(text, str):
            raise UserError(f"Text {number} is {text!r}. Leave it out, or make it a string.")
    return list(map(str, texts))


def _row(number: int, text: str, label: str, rationale: Any) -> Row:
    try:
        cell = (
            np.asarray(rationale, object).tolist()
            if isinstance(rationale, np.ndarray | tuple)
            else rationale
        )
        marked = gold_spans(text, cell) or None
    except ValueError as error:
        raise UserError(f"Text {number} has an unfit rationale: {error}. {GOLD_FORMS}") from error
    labels: dict[str, str | None] = {_ASPECT: label}
    return Row(str(number), text, {_ASPECT: None}, label, labels=labels, line=number, marked=marked)
