"""A model beside the zero-shot model that taught it: their accuracy, their agreement and their speed."""

import time
from collections.abc import Iterable

import numpy as np

from yofo.data.tables import Table
from yofo.rationalizer import Rationalizer
from yofo.runtime.calibration import Calibration
from yofo.runtime.links import label_names
from yofo.targets import as_classes
from yofo.targets.target import Target


def teacher_scores(
    model: Rationalizer, answers: Table, explained: Table, unlabelled: Iterable[str]
) -> dict[str, float]:
    """`explained` has labelled rows, each with the answer of a model that has not learnt from it."""
    target, texts, by_teacher = as_classes(answers.target), answers.column("text"), _labels(answers)
    model.predict(texts[:1])  # the time to load counts for neither
    started = time.perf_counter()
    by_model = _predictions(model, texts, target)
    scores = {
        "texts": len(texts),
        "student_texts_a_second": len(texts) / (time.perf_counter() - started),
        "texts_a_second": len(texts) / max(1e-6, sum(answers.column("seconds"))),
    }
    rows = explained.having("label")
    if rows := rows.take([n for n, text in enumerate(rows.column("text")) if text in by_teacher]):
        truth, labels = (
            target.encode(rows.column("label")),
            map(by_teacher.get, rows.column("text")),
        )
        scores |= {
            "rows": len(rows),
            target.figure: target.figure_of(truth, target.encode([*labels])),
            f"student_{target.figure}": target.figure_of(
                truth, target.encode(rows.column("prediction"))
            ),
        }
    set_aside = {
        text for text, teaches in zip(texts, answers.column("teaches"), strict=True) if not teaches
    }
    if agreed := [by_model[text] == by_teacher[text] for text in set_aside & {*unlabelled}]:
        scores |= {"agreement": sum(agreed) / len(agreed), "agreement_rows": len(agreed)}
    return scores


def disputed(model: Rationalizer, answers: Table, unlabelled: Iterable[str]) -> list[str]:
    """The unlabelled texts that the model labels otherwise than its teacher."""
    by_teacher = _labels(answers)
    by_model = _predictions(
        model, [text for text in unlabelled if text in by_teacher], answers.target
    )
    return [text for text, label in by_model.items() if label != by_teacher[text]]


def _labels(answers: Table) -> dict[str, str]:
    target, logits = answers.target, np.array(answers.column("logits"))
    chosen = target.link.chosen(logits, Calibration(may_be_empty=True))
    return dict(zip(answers.column("text"), target.decode(chosen), strict=True))


def _predictions(model: Rationalizer, texts: list[str], target: Target) -> dict[str, str]:
    labels = map(label_names, model.predict(texts))
    return dict(zip(texts, map(target.written, labels), strict=True))
