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
from yofo.methods.dataset import Dataset, Examples
from yofo.methods.settings import Marking
from yofo.runtime.block import Block
from yofo.runtime.text.sentences import sentence_edges
from yofo.runtime.text.words import Flags, flagged_text, word_count, word_spans
from yofo.runtime.weights import sigmoid
from yofo.runtime.word_scores import extent_features
from yofo.saving.folder import Model
from yofo.saving.in_torch import predicted
from yofo.targets.label_set import LabelSet
from yofo.training.linear import fit_linear

_SHARE_OF_TEXTS, _MOST_REPEATS = 0.1, 20
_MOST_FITTED = 2000  # texts
_LEAST_SEEN, _MOST_MARKED, _TELLING = 5, 0.2, 0.85
_LONGEST_SENTENCE, _WHOLE, _IN_SENTENCES = 60, 0.8, 0.7


def marking_of(texts: Sequence[str], marks: Sequence[Flags | None]) -> Marking | None:
    """How much was marked, and in which unit. None if nothing was."""
    pairs = [(text, flags) for text, flags in zip(texts, marks, strict=False) if flags is not None]
    if not pairs:
        return None
    marked = in_sentences = 0
    for text, flags in pairs:
        parts = [flags[a:b] for a, b in pairwise(sentence_edges(text, _LONGEST_SENTENCE))]
        if not flags.all():  # a text that is marked whole says nothing of the unit
            marked += flags.sum()
            in_sentences += sum(part.sum() for part in parts if part.mean() >= _WHOLE)
    share = np.concatenate([flags for _, flags in pairs]).mean().clip(0.01, 0.9)
    unit = "sentence" if in_sentences > _IN_SENTENCES * marked else "word"
    return Marking(len(pairs), round(float(share), 3), unit)  # type: ignore[arg-type]


def fit_mark_extent(model: Model, train: Dataset) -> dict[str, Any]:
    """A `Calibration`'s `extent_weights` and `mark_above`: a logistic regression from votes to marks."""

    rows = [row for row, flags in enumerate(train.marks) if flags is not None][:_MOST_FITTED]
    if not ((marking := marking_of(train.texts, train.marks)) and marking.teaches_extent):
        return {}
    block = Block([train.texts[row] for row in rows])
    prediction = predicted(model, block, 0)
    votes: Any = prediction.evidence(prediction.weights(prediction.logits.argmax(1), block))
    features = extent_features(votes, block)
    wanted = np.concatenate([train.marks[row] for row in rows])
    if wanted.all():
        return {}
    # The last feature is a constant, whose weight is the bias.
    linear = fit_linear(
        features[:, :-1], wanted[:, None], np.ones(len(wanted)), LabelSet(("marked",)), 3, 500
    )
    chances = np.sort(sigmoid(linear.logits(features[:, :-1])[:, 0]))[::-1]
    expected_f1 = 2 * chances.cumsum() / (np.arange(1, len(chances) + 1) + chances.sum())
    # A word adds to the expected F1 if its chance is over half of that F1.
    return {
        "extent_weights": linear.weights[0].astype(float).round(4).tolist(),
        "mark_above": float(expected_f1.max() / 2),
    }


def without_shortcuts(train: Dataset) -> Dataset:
    """Without the words that nearly give a label away, and that people have seen and left unmarked.

    A few marked texts cannot outweigh thousands in which such a word settles the loss.
    """
    if not train.marks or train.columns[0].aspect.link.independent:
        return train
    labels, words = train.columns[0].labels, list(map(bare_words, train.texts))
    if not (shortcuts := _shortcuts(words, labels, train.marks)):
        return train
    log.warning(
        "Training does without %s: each nearly gives a label away, and is left unmarked.",
        listed(sorted(shortcuts)),
    )
    texts, marks = list(train.texts), list(train.marks)
    for row, of_text in enumerate(words):
        kept = np.array([word not in shortcuts for word in of_text], dtype=bool)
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
    for of_text, label, flags in zip(words, labels, marks, strict=True):
        if flags is not None:
            seen.update((word, label) for word in set(of_text) - {""})
            marked.update({word for word, flag in zip(of_text, flags, strict=True) if flag})
    passed_over = {
        word: label
        for (word, label), count in reversed(seen.most_common())  # so its most common label stays
        if count >= _LEAST_SEEN and marked[word] <= _MOST_MARKED * count
    }
    # Each class counts alike, or every word would point to a large one.
    with_label, with_any = defaultdict[str, float](float), defaultdict[str, float](float)
    for of_text, label in zip(words, labels, strict=True):
        for word in passed_over.keys() & of_text:
            with_any[word] += 1 / sizes[label]
            with_label[word] += (label == passed_over[word]) / sizes[label]
    return {word for word in passed_over if with_label[word] >= _TELLING * with_any[word]}


def bare_words(text: str) -> list[str]:
    return [text[a:b].strip(string.punctuation).casefold() for a, b in word_spans(text).tolist()]


def with_marks_repeated(examples: Examples) -> Examples:
    """So that most batches have a marked text. Its label still counts once."""
    marked = [row for row, flags in enumerate(examples.marks) if flags is not None]
    if not marked:
        return examples
    repeats = int(np.clip(round(_SHARE_OF_TEXTS * len(examples) / len(marked)), 1, _MOST_REPEATS))
    rows = [*range(len(examples)), *marked * (repeats - 1)]
    labels = Labels(*(values[rows] for values in examples.labels))
    labels.weights[marked] /= repeats
    labels.weights[len(examples) :] /= repeats
    texts, marks = [examples.texts[n] for n in rows], [examples.marks[n] for n in rows]
    return replace(examples, texts=texts, labels=labels, marks=marks)
