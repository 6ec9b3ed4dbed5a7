"""Telling that a column holds queries, where the user has not said so. Joined to the text, they would mislead."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from yofo.data.files.sheet import Sheet, fold
from yofo.errors import UserError
from yofo.runtime.text.negation import BEFORE, word_kinds
from yofo.runtime.text.relevance import relevance_to
from yofo.runtime.text.words import words_of
from yofo.text.values import as_text

_QUERY_NAME = re.compile(r"\b(query|claim|question|hypothesis|aspect|term|entity)\b")
_PARTNER_NAME = re.compile(r"\b(text|evidence|passage|context|premise|document|sentence|review)\b")
_LEAST_ROWS, _MOST_ROWS, _MOST_CHARACTERS, _MOST_CLASSES = 200, 1500, 2000, 10
_FAR_BETTER = 0.85  # the log loss as a pair, as a share of that when joined
_LEAST_DISPUTED = 3  # texts whose label changes with the other column


def require_no_query(sheet: Sheet, texts: Sequence[str], label: str, taken: Sequence[str]) -> None:
    rows = list(islice(sheet.records(), _MOST_ROWS))

    def cells(*columns: str) -> list[str]:
        return [sheet.text(row, columns)[:_MOST_CHARACTERS] for row in rows]

    labels = [as_text(row.get(label)).strip() for row in rows]
    if len(texts) == 2:
        text, query = sorted(
            texts, key=lambda name: (_is_query_name(name), -sum(map(len, cells(name))))
        )
        if _is_query_name(query) and _PARTNER_NAME.search(fold(text)):
            _refuse(f"{text!r} and {query!r} are named like a text and its query", [text], query)
        if _is_better_as_pair(cells(text), cells(query), labels):
            _refuse(
                f"{text!r} and {query!r} predict far better as a pair than joined", [text], query
            )
    for name in filter(_is_query_name, {*sheet.columns} - {*texts, *taken, label}):
        pairs = defaultdict[str, set[tuple[str, str]]](set)
        for text, row, given in zip(cells(*texts), rows, labels, strict=True):
            pairs[text].add((as_text(row.get(name)), given))
        disputed = sum(
            all(len({*values} - {""}) > 1 for values in zip(*one, strict=True))
            for one in pairs.values()
        )
        if disputed >= _LEAST_DISPUTED:
            _refuse(f"The label of a text changes with {name!r}", texts, name)


def _is_query_name(column: str) -> bool:
    return bool(_QUERY_NAME.search(fold(column)))


def _refuse(cause: str, texts: Sequence[str], query: str) -> None:
    flags = " ".join([*(f"--text {name!r}" for name in texts), f"--query {query!r}"])
    raise UserError(
        f"{cause}. Give {flags}, so that each label is about its query, or else --query off."
    )


def _is_better_as_pair(texts: list[str], queries: list[str], labels: list[str]) -> bool:
    """By logistic regression on the words of both, with and without what relates the two."""
    classes, counts = np.unique(labels, return_counts=True)
    common = {*classes[counts >= _LEAST_ROWS // _MOST_CLASSES]} - {""}
    rows = [
        n
        for n, label in enumerate(labels)
        if label in common and words_of(texts[n]) and words_of(queries[n])
    ]
    if len(rows) < _LEAST_ROWS or not 2 <= len(common) <= _MOST_CLASSES:
        return False
    from scipy.sparse import hstack  # late, since scikit-learn takes a second
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_score

    def loss(features: Any) -> float:
        folds, model = (
            StratifiedKFold(3, shuffle=True, random_state=0),
            LogisticRegression(C=10, max_iter=300),
        )
        return -cross_val_score(
            model, features, [labels[n] for n in rows], cv=folds, scoring="neg_log_loss"
        ).mean()

    def counted(documents: Sequence[str]) -> Any:
        return TfidfVectorizer(token_pattern=r"\w+|\S", sublinear_tf=True).fit_transform(documents)

    near, relations = zip(*(_related(texts[n], queries[n]) for n in rows), strict=True)
    # The columns' own words are in both, so that only their relation can make the difference.
    apart = hstack([counted([column[n] for n in rows]) for column in (texts, queries)])
    return loss(hstack([apart, counted(near), np.array(relations)]).tocsr()) < _FAR_BETTER * loss(
        apart.tocsr()
    )


def _related(text: str, query: str) -> tuple[str, list[float]]:
    """The words beside those of the query, the share of it that the text has, and whether only one is negated."""
    words, asked = words_of(text), words_of(query)
    read, nearness = relevance_to(query, text, 1)
    near = " ".join(word for word, value in zip(words, nearness[:, 1], strict=True) if value > 0.2)
    overlap = relevance_to(text, query, None)[1][:, 0].mean()
    negated = [(kinds & BEFORE).any() for kinds in (word_kinds(words)[read], word_kinds(asked))]
    return f"{near} .", [float(overlap), float(negated[0] != negated[1])]
