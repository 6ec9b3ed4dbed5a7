"""Learning from the few texts in which a person has marked the right words."""

import string
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from yofo.data.files.sheet import listed
from yofo.errors import log
from yofo.methods.criterion import Labels
from yofo.methods.inference import by_aspect, predict
from yofo.methods.settings import Marking
from yofo.runtime.block import Block
from yofo.runtime.text.pieces import Pieces
from yofo.runtime.text.sentences import sentence_edges
from yofo.runtime.text.words import Flags, flagged_text, word_count, word_spans
from yofo.runtime.word_scores import extent_features
from yofo.saving.folder import Model
from yofo.training.dataset import Dataset, Examples

_SHARE_OF_TEXTS, _MOST_REPEATS = 0.1, 20
_MOST_FITTED = 2000  # texts
_LEAST_SEEN, _MOST_MARKED, _TELLING = 5, 0.2, 0.85
_LONGEST_SENTENCE, _WHOLE, _IN_SENTENCES = 60, 0.8, 0.7


def marking_of(texts: Sequence[str], marks: Sequence[Flags | None]) -> Marking | None:
    """How much was marked, and in which unit. None if nothing was."""
    pairs = [(text, own) for text, own in zip(texts, marks, strict=False) if own is not None]
    if not pairs:
        return None
    marked = in_sentences = 0
    for text, own in pairs:
        parts = [own[a:b] for a, b in pairwise(sentence_edges(text, _LONGEST_SENTENCE))]
        if not own.all():  # a text that is marked whole says nothing of the unit
            marked += own.sum()
            in_sentences += sum(part.sum() for part in parts if part.mean() >= _WHOLE)
    share = np.concatenate([own for _, own in pairs]).mean().clip(0.01, 0.9)
    unit = "sentence" if in_sentences > _IN_SENTENCES * marked else "word"
    return Marking(len(pairs), round(float(share), 3), unit)  # type: ignore[arg-type]


def fit_mark_extent(model: Model, train: Dataset, pieces: list[Pieces]) -> dict[str, Any]:
    """A `Calibration`'s `extent_weights` and `mark_above`: a logistic regression from votes to marks."""
    from sklearn.linear_model import LogisticRegression  # late, since it takes a second

    rows = [row for row, own in enumerate(train.marks) if own is not None][:_MOST_FITTED]
    if not ((marking := marking_of(train.texts, train.marks)) and marking.teaches_extent):
        return {}
    block = Block([train.texts[row] for row in rows])
    (found,) = by_aspect(predict(model.method, [pieces[row] for row in rows], aspects=[0]))
    found = found.completed(block, model.spelling)
    votes: Any = found.evidence(found.weights(found.probabilities.argmax(1), block))
    features = extent_features(votes, block)
    wanted = np.concatenate([train.marks[row] for row in rows])
    if wanted.all():
        return {}
    fitted = LogisticRegression(C=3, fit_intercept=False, max_iter=500).fit(features, wanted)
    chances = np.sort(fitted.predict_proba(features)[:, 1])[::-1]
    expected_f1 = 2 * chances.cumsum() / (np.arange(1, len(chances) + 1) + chances.sum())
    # A word adds to the expected F1 if its chance is over half of that F1.
    return {
        "extent_weights": fitted.coef_[0].round(4).tolist(),
        "mark_above": float(expected_f1.max() / 2),
    }


def without_shortcuts(train: Dataset) -> Dataset:
    """Without the words that nearly give a label away, and that people have seen and left unmarked.

    A few marked texts cannot outweigh thousands in which such a word settles the loss.
    """
    if not train.marks or train.columns[0].aspect.multi:
        return train
    labels, words = train.columns[0].labels, list(map(_bare_words, train.texts))
    if not (shortcuts := _shortcuts(words, labels, train.marks)):
        return train
    log.warning(
        "Training does without %s: each nearly gives a label away, and is left unmarked.",
        listed(sorted(shortcuts)),
    )
    texts, marks = list(train.texts), list(train.marks)
    for row, own in enumerate(words):
        kept = np.array([word not in shortcuts for word in own], dtype=bool)
        if kept.any() and not kept.all():
            texts[row] = flagged_text(texts[row], kept)
            flags = marks[row]
            fits = flags is not None and word_count(texts[row]) == kept.sum()
            marks[row] = flags[kept] if flags is not None and fits else None
    return replace(train, texts=texts, marks=marks)


def _shortcuts(
    words: list[list[str]], labels: Sequence[str | None], marks: Sequence[Flags | None]
) -> set[str]:
    seen, marked, sizes = Counter[tuple[str, Any]](), Counter[str](), Counter(labels)
    for own, label, flags in zip(words, labels, marks, strict=True):
        if flags is not None:
            seen.update((word, label) for word in set(own) - {""})
            marked.update({word for word, flag in zip(own, flags, strict=True) if flag})
    passed_over = {
        word: label
        for (word, label), count in reversed(seen.most_common())  # so its most common label stays
        if count >= _LEAST_SEEN and marked[word] <= _MOST_MARKED * count
    }
    # Each class counts alike, or every word would point to a large one.
    with_label, with_any = defaultdict[str, float](float), defaultdict[str, float](float)
    for own, label in zip(words, labels, strict=True):
        for word in passed_over.keys() & own:
            with_any[word] += 1 / sizes[label]
            with_label[word] += (label == passed_over[word]) / sizes[label]
    return {word for word in passed_over if with_label[word] >= _TELLING * with_any[word]}


def _bare_words(text: str) -> list[str]:
    return [text[a:b].strip(string.punctuation).casefold() for a, b in word_spans(text).tolist()]


def with_marks_repeated(examples: Examples) -> Examples:
    """So that most batches have a marked text. Its label still counts once."""
    marked = [row for row, own in enumerate(examples.marks) if own is not None]
    if not marked:
        return examples
    repeats = int(np.clip(round(_SHARE_OF_TEXTS * len(examples) / len(marked)), 1, _MOST_REPEATS))
    rows = [*range(len(examples)), *marked * (repeats - 1)]
    labels = Labels(*(values[rows] for values in examples.labels))
    labels.weights[marked] /= repeats
    labels.weights[len(examples) :] /= repeats
    texts, marks = [examples.texts[n] for n in rows], [examples.marks[n] for n in rows]
    return replace(examples, texts=texts, labels=labels, marks=marks)
