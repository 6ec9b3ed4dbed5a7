"""What the scikit-learn estimators share. They train in this process, and need no git, DVC or Ray."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from yofo.data.corpus import Corpus, Row
from yofo.data.ledger import left_out_lines
from yofo.data.own.gold import GOLD_FORMS, gold_spans
from yofo.data.own.labels import BLANK
from yofo.devices import choose_device
from yofo.errors import UserError, log
from yofo.rationalizer import Rationalizer
from yofo.run.checks import check_one_process, check_teachers
from yofo.run.prepare import prepare
from yofo.run.resolve import resolve
from yofo.run.resume import compute_for
from yofo.run.teach import teach
from yofo.run.train import train
from yofo.runtime.explanation import Explanations
from yofo.runtime.inputs import Texts, as_column, as_texts, is_pair
from yofo.runtime.text.query import Queried, query_of, with_query
from yofo.saving.card import UNKNOWN_ACCURACY
from yofo.zero_shot.function import Function
from yofo.zero_shot.model import run_on

ASPECT = "label"


class RationaleEstimator(BaseEstimator):
    """A subclass sets these attributes from its arguments."""

    encoder: str | None
    sparsity: float | None
    epochs: int | None
    device: str
    ignore: Iterable[str]
    effort: str
    settings: Mapping[str, Any] | None
    dev_share: float
    random_state: int
    verbose: bool
    rationalizer_: Rationalizer

    def explain(self, X: Texts, **options: Any) -> Explanations:
        """As `Rationalizer.explain`. The one aspect is called "label"."""
        check_is_fitted(self, "rationalizer_")
        return self.rationalizer_.explain(
            X if isinstance(X, str | tuple) else texts_of(X), **options
        )

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Write a model folder, for `Rationalizer.from_pretrained` and the commands."""
        check_is_fitted(self, "rationalizer_")
        self.rationalizer_.save_pretrained(folder)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _trained(
        self, rows: Iterable[Row], given: dict[str, Any], teacher: Function | None = None
    ) -> Rationalizer:
        """`given` has the keys of params.yaml that only the subclass sets."""
        if not 0 < self.dev_share < 1:
            raise UserError(f"dev_share is {self.dev_share}. Give a share between 0 and 1.")
        device, rows = choose_device(self.device), [row for row in rows if row.weight]
        given = given | (
            {"prepare.query": "query"} if any(query_of(row.text) for row in rows) else {}
        )
        params = resolve({key: plain(v) for key, v in (given | self._shared_keys(device)).items()})
        check_teachers(params)
        check_one_process(params)
        splits = prepare(Corpus(rows, [], from_user=True), params)
        for line in left_out_lines(splits.summary):
            log.warning(line)
        # Training seeds torch, and the caller's random numbers are not ours to change.
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            taught = teach(splits, params, teacher, run_on(device), self.verbose)
            with compute_for(taught, params, device, self.verbose) as compute:
                model = train(taught, params, compute).model
        if self.verbose and model.record.background:
            log.warning("Note: %s", model.record.background)
        for warning in [*taught.warnings[len(splits.warnings) :], *model.record.warnings]:
            log.warning("Warning: %s", warning)
        if model.record.is_unmeasured:
            log.warning("Warning: %s", UNKNOWN_ACCURACY)
        model.method.to(device)
        return Rationalizer(model)

    def _shared_keys(self, device: torch.device) -> dict[str, Any]:
        section = {
            name: getattr(self, name) for name in ("encoder", "sparsity", "epochs", "effort")
        }
        section["device"] = "cpu" if device.type == "cpu" else "auto"
        section["ignore"] = self.ignore if isinstance(self.ignore, str) else [*self.ignore] or None
        given = {f"train.{key}": v for key, v in (section | {**(self.settings or {})}).items()}
        given |= {"seed": self.random_state or 0, "prepare.file": "X", "prepare.aspect": ASPECT}
        return given | {"prepare.dev_share": self.dev_share, "prepare.test_share": 0.0}


def plain(value: Any) -> Any:
    """With Python's own numbers in place of NumPy's, and a list for any collection."""
    if isinstance(value, list | tuple | set | np.ndarray):
        return list(map(plain, value))
    return value.item() if isinstance(value, np.generic) else value


def texts_of(given: Any) -> list[str]:
    for number, text in enumerate(texts := as_column(given)):
        if not (isinstance(text, str) or is_pair(text)):
            raise UserError(f"Text {number} is {text!r}. Leave it out, or make it a string.")
    return as_texts(texts, any(is_pair(text) or isinstance(text, Queried) for text in texts))


def weights_of(given: Any, texts: int) -> list[float]:
    weights = np.ones(texts) if given is None else np.asarray(given, dtype=float)
    if weights.shape != (texts,) or not np.isfinite(weights).all() or (weights < 0).any():
        raise UserError(
            f"sample_weight needs a number of at least 0 for each of the {texts} texts."
        )
    return weights.tolist()


def row_of(number: int, text: str, label: str | None, rationale: Any, weight: float) -> Row:
    # Half of an emoji cannot be stored.
    storable = (
        part and part.encode(errors="replace").decode() for part in (str(text), query_of(text))
    )
    text = with_query(*storable)  # type: ignore[arg-type]
    try:
        marked = gold_spans(text, plain(rationale)) or None
    except ValueError as error:
        raise UserError(f"Text {number} has an unfit rationale: {error}. {GOLD_FORMS}") from error
    labels: dict[str, str | None] = {ASPECT: label}
    return Row(
        str(number),
        text,
        {ASPECT: None},
        label,
        labels=labels,
        no_label=BLANK,
        row=number,
        marked=marked,
        weight=weight,
    )
