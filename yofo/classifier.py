"""YOFO as a scikit-learn classifier."""

from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import Any, Literal, Self

import numpy as np
from pandas import isna
from sklearn.base import ClassifierMixin
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils.validation import check_is_fitted

from yofo.data.own.labels import are_indicators, indicated
from yofo.errors import UserError
from yofo.estimator import ASPECT, RationaleEstimator, plain, row_of, texts_of, weights_of
from yofo.runtime.text.markup import is_blank
from yofo.text.label_sets import written_set
from yofo.text.values import as_text
from yofo.zero_shot.function import Function
from yofo.zero_shot.names import FUNCTION

Form = Literal["label", "lists", "indicators", "one-hot"]


class RationaleClassifier(ClassifierMixin, RationaleEstimator):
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

        Each of `X` is a text, or a `(text, query)` pair. A text with None or NaN is unlabelled.
        `rationales` has None for most texts, and the right
        words of a few: quoted, as spans, or as a 0 or 1 for each word. `sample_weight` multiplies each
        text's loss, after the classes have been evened out. A text with a weight of 0 is left out.
        """
        texts, named = texts_of(X), plain(list(self.classes if self.classes is not None else []))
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
        rows = map(row_of, count(), texts, labels, marks, weights_of(sample_weight, len(texts)))
        names = list(map(as_text, classes.tolist()))
        function = Function(self.teacher, names) if callable(self.teacher) else None
        model = self._trained(rows, self._given(form), function)
        # These are set together and last, so that a failed fit leaves the earlier model whole.
        self.rationalizer_, self.classes_, self._form = model, classes, form
        return self

    def predict(self, X: Iterable[str]) -> Any:
        """The labels, in the form that `y` had. An empty text gets no label: None, an empty list, or zeros."""
        check_is_fitted(self, "rationalizer_")
        places = {as_text(name): n for n, name in enumerate(self.classes_.tolist())}
        labels = self.rationalizer_.predict(texts_of(X))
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
            one.aspects[ASPECT].probabilities for one in self.explain(texts_of(X), marks=False)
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
        texts, y = texts_of(X), y.toarray() if hasattr(y, "toarray") else y
        guesses = self.predict(texts)
        weights = np.array(weights_of(sample_weight, len(texts))) * [
            not is_blank(text) for text in texts
        ]
        if self._form in ("label", "lists"):
            truth = np.asarray(y)[:, 0] if getattr(y, "ndim", 1) == 2 else y
            pairs = list(zip(map(plain, guesses), map(plain, truth), strict=True))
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _given(self, form: Form) -> dict[str, Any]:
        """Its own arguments by their keys in params.yaml."""
        given: dict[str, Any] = {
            "train.recipe": self.recipe,
            "train.background": self.background,
            "train.decision": self.decision,
            "train.teacher": FUNCTION if callable(self.teacher) else self.teacher,
            "prepare.labels": [{"column": ASPECT, "multi": form in ("lists", "indicators")}],
        }
        if self.classes is not None:
            described = (
                self.classes if isinstance(self.classes, Mapping) else dict.fromkeys(self.classes)
            )
            given["prepare.classes"] = {plain(name): text for name, text in described.items()}
        return given


def _labels(y: Any, named: list[Any]) -> tuple[Form, np.ndarray, list[str | None]]:
    """The form of `y`, its classes, and each text's label as a table has it."""
    y = y.toarray() if hasattr(y, "toarray") else y
    is_matrix = getattr(y, "ndim", 1) == 2 and y.shape[1] > 1
    if getattr(y, "ndim", 1) == 2:
        y = np.asarray(y) if is_matrix else np.asarray(y)[:, 0]
    given = list(map(plain, y))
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
                f"Text {number} has the label {given[number]}, which is a measurement and no class. Use "
                "RationaleRegressor, or cut the numbers into classes first, as with y > 0.5, or make them strings."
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
