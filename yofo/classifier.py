"""YOFO as a scikit-learn estimator. It trains in this process, and needs no git, DVC or Ray."""

import os
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import Any, Literal, Self

import numpy as np
import torch
from pandas import isna
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils.validation import check_is_fitted

from yofo.data.corpus import Corpus, Row
from yofo.data.ledger import left_out_lines
from yofo.data.own.gold import GOLD_FORMS, gold_spans
from yofo.data.own.labels import BLANK, are_indicators, indicated
from yofo.devices import choose_device
from yofo.errors import UserError, log
from yofo.rationalizer import Rationalizer
from yofo.run.checks import check_one_process, check_teachers
from yofo.run.prepare import prepare
from yofo.run.resolve import resolve
from yofo.run.resume import compute_for
from yofo.run.teach import teach
from yofo.run.train import train
from yofo.runtime.explainer import as_column
from yofo.runtime.explanation import Explanations
from yofo.runtime.text.markup import is_blank
from yofo.saving.card import UNKNOWN_ACCURACY
from yofo.text.label_sets import written_set
from yofo.text.values import as_text
from yofo.zero_shot.function import Function
from yofo.zero_shot.model import run_on
from yofo.zero_shot.names import FUNCTION

_ASPECT = "label"
Form = Literal["label", "lists", "indicators", "one-hot"]


class RationaleClassifier(ClassifierMixin, BaseEstimator):
    """A text classifier that marks the words that it rests on.

    It follows scikit-learn's interface. An argument that is None takes the value that `yofo train` would.

    Args:
        recipe: `auto`, `word`, `sentence`, `taught`, `stable` or `paper`.
        encoder: The hub name or the folder of a pre-trained encoder. By default it suits the language.
        sparsity: The share of the words to mark.
        epochs: The passes over the training texts.
        device: `auto`, `cpu`, `gpu`, or a device of torch's.
        classes: Names, or a description for each name. With two or more, no label is needed.
        background: The class that marks nothing, or `off`. By default it is found.
        decision: `balanced`, `accuracy`, or a precision for one class, as in `spam>=0.95`.
        teacher: What labels the unlabelled texts. It is a model's name, `server:MODEL`, `off`, or a function
            from a list of texts to their probabilities, in the order of `classes_`. By default it is an
            NLI model, where that helps.
        ignore: Words or phrases that it never sees, such as a product's name or a leaked label.
        effort: `fast`, whose model runs no layer, `normal`, or `best`, which also tries larger encoders and
            fine-tuning.
        settings: Any other `train` keys of params.yaml.
        dev_share: The share of the texts in the first fold that is held out.
        random_state: The seed of the split and of training.
        verbose: Whether to show progress.

    Attributes:
        classes_: The classes, in the order of `predict_proba`.
        rationalizer_: The `Rationalizer` that it has trained.
    """

    def __init__(
        self,
        recipe: str = "auto",
        *,
        encoder: str | None = None,
        sparsity: float | None = None,
        epochs: int | None = None,
        device: str = "auto",
        classes: Iterable[Any] | Mapping[Any, str] | None = None,
        background: Any = None,
        decision: str = "balanced",
        teacher: str | Callable[[list[str]], Any] | None = None,
        ignore: Iterable[str] = (),
        effort: str = "normal",
        settings: Mapping[str, Any] | None = None,
        dev_share: float = 0.1,
        random_state: int = 0,
        verbose: bool = True,
    ) -> None:
        self.recipe, self.encoder, self.sparsity, self.epochs = recipe, encoder, sparsity, epochs
        self.device, self.settings, self.dev_share = device, settings, dev_share
        self.random_state, self.verbose, self.classes = random_state, verbose, classes
        self.background, self.decision, self.teacher = background, decision, teacher
        self.ignore, self.effort = ignore, effort

    def fit(
        self,
        X: Iterable[str],
        y: Any = None,
        rationales: Iterable[Any] | None = None,
        sample_weight: Any = None,
    ) -> Self:
        """Train a model. `y` has a label for each text, a list of labels, or a row of 0 and 1.

        A text with None or NaN is unlabelled. `rationales` has None for most texts, and the right
        words of a few: quoted, as spans, or as a 0 or 1 for each word. `sample_weight` multiplies each
        text's loss, after the classes have been evened out. A text with a weight of 0 is left out.
        """
        texts, named = _texts(X), _plain(list(self.classes if self.classes is not None else []))
        form, classes, labels = _labels([None] * len(texts) if y is None else y, named)
        marks = [None] * len(texts) if rationales is None else list(rationales)
        if not len(texts) == len(labels) == len(marks):
            raise UserError(
                f"There are {len(texts)} texts, {len(labels)} labels and {len(marks)} rationales. "
                "Give one of each for every text, with None for no rationale."
            )
        if len(classes) < 2:
            raise UserError(
                "A classifier needs two classes. Add texts of another, or name them in `classes`."
            )
        if not 0 < self.dev_share < 1:
            raise UserError(f"dev_share is {self.dev_share}. Give a share between 0 and 1.")
        device = choose_device(self.device)
        params = resolve(self._given(device.type == "cpu", form))
        check_teachers(params)
        check_one_process(params)
        rows = map(_row, count(), texts, labels, marks, _weights(sample_weight, len(texts)))
        splits = prepare(Corpus([row for row in rows if row.weight], [], own=True), params)
        for line in left_out_lines(splits.summary):
            log.warning(line)
        function = (
            Function(self.teacher, list(map(as_text, classes.tolist())))
            if callable(self.teacher)
            else None
        )
        # Training seeds torch, and the caller's random numbers are not ours to change.
        gpus = [device] if device.type == "cuda" else []
        with torch.random.fork_rng(gpus):
            taught = teach(splits, params, function, run_on(device), self.verbose)
            with compute_for(taught, params, device, self.verbose) as compute:
                model = train(taught, params, compute).model
        if self.verbose and model.record.background:
            log.warning("Note: %s", model.record.background)
        for warning in [*taught.warnings[len(splits.warnings) :], *model.record.warnings]:
            log.warning("Warning: %s", warning)
        if model.record.is_unmeasured:
            log.warning("Warning: %s", UNKNOWN_ACCURACY)
        model.method.to(device)
        # These are set together and last, so that a failed fit leaves the earlier model whole.
        self.rationalizer_, self.classes_, self._form = Rationalizer(model), classes, form
        return self

    def predict(self, X: Iterable[str]) -> Any:
        """The labels, in the form that `y` had. An empty text gets no label: None, an empty list, or zeros."""
        check_is_fitted(self, "rationalizer_")
        places = {as_text(name): n for n, name in enumerate(self.classes_.tolist())}
        labels = self.rationalizer_.predict(_texts(X))
        sets = [
            [places[label]] if isinstance(label, str) else sorted(places[n] for n in label or ())
            for label in labels
        ]
        if self._form == "lists":
            return [self.classes_[numbers].tolist() for numbers in sets]
        if self._form != "label":
            return MultiLabelBinarizer(classes=self.classes_).fit_transform(sets)
        choices = self.classes_ if all(sets) else np.array([*self.classes_.tolist(), None], object)
        return choices[[numbers[0] if numbers else -1 for numbers in sets]]

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """A row of probabilities for each text, in the order of `classes_`, calibrated to the classes' shares of `y`.

        By default `predict` treats the classes alike, so it may give a rare one that is not the most probable.
        """
        by_name = [
            one.aspects[_ASPECT].probabilities for one in self.explain(_texts(X), marks=False)
        ]
        names = list(map(as_text, self.classes_.tolist()))  # the model lacks a class of one row
        chances = np.array([[of_text.get(name, 0) for name in names] for of_text in by_name], float)
        chances = chances.reshape(-1, len(names))
        return (
            chances / chances.sum(1, keepdims=True)
            if self._form in ("label", "one-hot")
            else chances
        )

    def score(self, X: Iterable[str], y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the texts that have a label and are not empty. A set is right only as a whole."""
        texts, y = _texts(X), y.toarray() if hasattr(y, "toarray") else y
        guesses = self.predict(texts)
        weights = np.array(_weights(sample_weight, len(texts))) * [
            not is_blank(text) for text in texts
        ]
        if self._form in ("label", "lists"):
            truth = np.asarray(y)[:, 0] if getattr(y, "ndim", 1) == 2 else y
            pairs = list(zip(map(_plain, guesses), map(_plain, truth), strict=True))
            weights *= [not _is_unlabelled(label) for _, label in pairs]
            right = [
                {*guess} == {*label} if isinstance(label, list) else guess == label
                for guess, label in pairs
            ]
        else:
            right = (guesses == np.asarray(y)).all(1)
        if not weights.any():
            raise UserError(
                "None of these texts has a label, so there is nothing to score. Give some that do."
            )
        return float(np.average(right, weights=weights))

    def explain(self, X: str | Iterable[str], **options: Any) -> Explanations:
        """As `Rationalizer.explain`. The one aspect is called "label"."""
        check_is_fitted(self, "rationalizer_")
        return self.rationalizer_.explain(X if isinstance(X, str) else _texts(X), **options)

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Write a model folder, for `Rationalizer.from_pretrained` and the commands."""
        check_is_fitted(self, "rationalizer_")
        self.rationalizer_.save_pretrained(folder)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags

    def _given(self, on_cpu: bool, form: Form) -> dict[str, Any]:
        """The arguments by their keys in params.yaml."""
        section: dict[str, Any] = {
            "recipe": self.recipe,
            "encoder": self.encoder,
            "sparsity": self.sparsity,
        }
        section |= {"epochs": self.epochs, "device": "cpu" if on_cpu else "auto"}
        section |= {"background": self.background, "decision": self.decision, "effort": self.effort}
        section |= {"teacher": FUNCTION if callable(self.teacher) else self.teacher}
        section |= {
            "ignore": self.ignore if isinstance(self.ignore, str) else [*self.ignore] or None
        }
        given: dict[str, Any] = {
            f"train.{key}": v for key, v in (section | {**(self.settings or {})}).items()
        }
        given |= {"seed": self.random_state or 0, "prepare.file": "X", "prepare.aspect": _ASPECT}
        given |= {"prepare.labels": [{"column": _ASPECT, "multi": form in ("lists", "indicators")}]}
        given |= {"prepare.dev_share": self.dev_share, "prepare.test_share": 0.0}
        if self.classes is not None:
            described = (
                self.classes if isinstance(self.classes, Mapping) else dict.fromkeys(self.classes)
            )
            given["prepare.classes"] = {_plain(name): text for name, text in described.items()}
        return {key: _plain(value) for key, value in given.items()}


def _labels(y: Any, named: list[Any]) -> tuple[Form, np.ndarray, list[str | None]]:
    """The form of `y`, its classes, and each text's label as a table has it."""
    y = y.toarray() if hasattr(y, "toarray") else y
    is_matrix = getattr(y, "ndim", 1) == 2 and y.shape[1] > 1
    if getattr(y, "ndim", 1) == 2:
        y = np.asarray(y) if is_matrix else np.asarray(y)[:, 0]
    given = list(map(_plain, y))
    if all(isinstance(one, list) and one for one in given) and are_indicators(given):
        sets = [[*map(str, indicated(row))] for row in given]
        if all(len(names) == 1 for names in sets):
            return "one-hot", np.arange(len(given[0])), [names[0] for names in sets]
        return "indicators", np.arange(len(given[0])), list(map(written_set, sets))
    if is_matrix:
        raise UserError("y has several columns, so it may hold only 0 and 1.")
    blank = list(map(_is_unlabelled, given))
    sets = [
        [] if b else one if isinstance(one, list) else [one]
        for one, b in zip(given, blank, strict=True)
    ]
    for number, labels in enumerate(sets):
        if not all(np.isscalar(one) and not isna(one) and as_text(one).strip() for one in labels):
            raise UserError(
                f"Text {number} has a label that is empty, or no string or number. Mend it."
            )
        if any(isinstance(one, float) and not one.is_integer() for one in labels):
            raise UserError(
                f"Text {number} has the label {given[number]}, which is a measurement and no class. Cut "
                "the numbers into classes first, as with y > 0.5, or make them strings."
            )
    classes = np.unique(names := [*(one for labels in sets for one in labels), *named])
    if set(map(as_text, names)) != set(map(as_text, classes.tolist())):
        raise UserError("y has labels of several types. Make them all strings or all numbers.")
    form: Form = "lists" if any(isinstance(one, list) for one in given) else "label"
    written = (
        written_set(map(as_text, names)) if form == "lists" else "".join(map(as_text, names))
        for names in sets
    )
    return (
        form,
        classes,
        [None if unlabelled else one for one, unlabelled in zip(written, blank, strict=True)],
    )


def _is_unlabelled(label: Any) -> bool:
    return not isinstance(label, list) and bool(isna(label) or not as_text(label).strip())


def _plain(value: Any) -> Any:
    """With Python's own numbers in place of NumPy's, and a list for any collection."""
    if isinstance(value, list | tuple | set | np.ndarray):
        return list(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


def _texts(given: Any) -> list[str]:
    for number, text in enumerate(texts := as_column(given)):
        if not isinstance(text, str):
            raise UserError(f"Text {number} is {text!r}. Leave it out, or make it a string.")
    return list(map(str, texts))


def _weights(given: Any, texts: int) -> list[float]:
    weights = np.ones(texts) if given is None else np.asarray(given, dtype=float)
    if weights.shape != (texts,) or not np.isfinite(weights).all() or (weights < 0).any():
        raise UserError(
            f"sample_weight needs a number of at least 0 for each of the {texts} texts."
        )
    return weights.tolist()


def _row(number: int, text: str, label: str | None, rationale: Any, weight: float) -> Row:
    text = text.encode(errors="replace").decode()  # half of an emoji cannot be stored
    try:
        marked = gold_spans(text, _plain(rationale)) or None
    except ValueError as error:
        raise UserError(f"Text {number} has an unfit rationale: {error}. {GOLD_FORMS}") from error
    labels: dict[str, str | None] = {_ASPECT: label}
    return Row(
        str(number),
        text,
        {_ASPECT: None},
        label,
        labels=labels,
        no_label=BLANK,
        row=number,
        marked=marked,
        weight=weight,
    )
