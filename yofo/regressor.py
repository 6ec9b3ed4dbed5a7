"""YOFO as a scikit-learn regressor."""

from collections.abc import Iterable, Mapping
from itertools import count, repeat
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from yofo.errors import UserError
from yofo.estimator import ASPECT, RationaleEstimator, row_of, texts_of, weights_of
from yofo.runtime.inputs import Texts
from yofo.runtime.scored import interval_of
from yofo.targets.score import as_label


class RationaleRegressor(RegressorMixin, RationaleEstimator):
    """It predicts a number for a text, and marks the words that raise and lower it.

    It follows scikit-learn's interface. An argument that is None takes the value that `yofo train` would.

    Args:
        encoder: The hub name or the folder of a pre-trained encoder. By default it suits the language.
        sparsity: The share of the words to mark.
        epochs: The passes over the training texts.
        device: `auto`, `cpu`, `gpu`, or a device of torch's.
        ignore: Words or phrases that it never sees, such as a product's name or a leaked rating.
        effort: `fast`, `normal` or `best`, as for `RationaleClassifier`.
        settings: Any other `train` keys of params.yaml.
        dev_share: The share of the texts in the first fold that is held out.
        random_state: The seed of the split and of training.
        verbose: Whether to show progress.

    Attributes:
        rationalizer_: The `Rationalizer` that it has trained.
    """

    def __init__(
        self,
        *,
        encoder: str | None = None,
        sparsity: float | None = None,
        epochs: int | None = None,
        device: str = "auto",
        ignore: Iterable[str] = (),
        effort: str = "normal",
        settings: Mapping[str, Any] | None = None,
        dev_share: float = 0.1,
        random_state: int = 0,
        verbose: bool = True,
    ) -> None:
        self.encoder, self.sparsity, self.epochs, self.device = encoder, sparsity, epochs, device
        self.ignore, self.effort, self.settings = ignore, effort, settings
        self.dev_share, self.random_state, self.verbose = dev_share, random_state, verbose

    def fit(self, X: Texts, y: Any, sample_weight: Any = None) -> Self:
        """Train a model. Each of `X` is a text or a `(text, query)` pair. One whose `y` is NaN is left out."""
        texts = texts_of(X)
        try:
            scores = np.asarray(y, dtype=float).reshape(len(texts))
        except (TypeError, ValueError) as error:
            raise UserError(f"y needs one number for each of the {len(texts)} texts.") from error
        if np.isinf(scores).any():
            raise UserError(
                "y has an infinite score. Make it a number, or NaN to leave its text out."
            )
        labels = [None if np.isnan(score) else as_label(score) for score in scores]
        rows = map(
            row_of, count(), texts, labels, repeat(None), weights_of(sample_weight, len(texts))
        )
        self.rationalizer_ = self._trained(
            rows, {"prepare.labels": [{"column": ASPECT, "score": True}]}
        )
        return self

    def predict(self, X: Texts) -> np.ndarray:
        """A score for each text. An empty one gets the base, since no word of it votes."""
        check_is_fitted(self, "rationalizer_")
        base = self.rationalizer_.explainer.calibration(0).base
        return np.array(
            [base if one is None else one for one in self.rationalizer_.predict(texts_of(X))], float
        )

    def predict_interval(self, X: Texts) -> np.ndarray:
        """(text, 2): the range that holds nine in ten true scores."""
        scores, calibration = self.predict(X), self.rationalizer_.explainer.calibration(0)
        return np.array([interval_of(score, calibration) for score in scores]).reshape(-1, 2)
