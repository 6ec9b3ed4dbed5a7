"""The other classifiers, which a model and its rationales are measured against."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from yofo.data.sampling import evenly
from yofo.data.tables import Table
from yofo.encoder.pretrained import load_pretrained
from yofo.errors import log
from yofo.evaluation.baselines import random_spans
from yofo.evaluation.classifiers import (
    Baseline,
    Folds,
    Labelled,
    embeddings_baseline,
    tfidf_baseline,
)
from yofo.evaluation.suspects import doubted, label_suspects
from yofo.run.params import Params
from yofo.runtime.text.words import Flags, flagged_text
from yofo.training.dataset import Dataset
from yofo.training.fit import Fitted, Plan, Runner, fit_each

_MOST_ROWS = 50_000  # more would take the baselines longer than the model
_SUSPECTS = 200
Suspects = list[tuple[str, int, str, float]]  # a split, and the fields of a `Suspect`
Figures = dict[str, float]


def retrains(tables: dict[str, Table], params: Params) -> bool:
    if not (params.retrain.skip or len(tables["dev"])):
        log.info(
            "No classifier is retrained: with few labels there is no dev split to score it on."
        )
    return not params.retrain.skip and len(tables["dev"]) > 0


def retrain_on_rationales(
    rationales: dict[str, Table], params: Params, run: Runner
) -> tuple[Figures, dict[str, Fitted]]:
    """Fresh classifiers on the rationales alone, on random spans, and perhaps on all the rest."""
    choices: dict[str, Callable[[Flags], Flags]] = {
        "rationale": lambda kept: kept,
        "random": partial(random_spans, random=np.random.default_rng(params.seed)),
    }
    choices |= {"complement": np.invert} if params.retrain.complement else {}
    tables, plans = _train_and_dev(rationales, params), {}
    for name, choose in choices.items():
        shown = (map(flagged_text, t.column("text"), map(choose, _never_empty(t))) for t in tables)
        train, dev = map(Dataset.with_texts, map(Dataset.of_table, tables), shown)
        plans[name] = Plan(train, dev, params.trained["retrain"])
    figures, fitted = _fit(plans, tables[1], params, run)
    labels = tables[1].column("label")
    commonest = Counter(rationales["train"].column("label")).most_common(1)[0][0]
    majority = tables[1].target.scores(labels, [commonest] * len(labels))
    return figures | _named("majority", majority, tables[1]), fitted


def _never_empty(rationales: Table) -> list[Flags]:
    """A text of the background class gets its best words, or its emptiness would give the label away."""
    flags = rationales.word_flags("spans")
    share = np.concatenate([own for own in flags if own.any()] or [np.zeros(1, bool)]).mean()
    for own, scores in zip(flags, rationales.word_scores(), strict=True):
        if not own.any():
            own[np.argsort(-scores)[: max(1, round(share * len(own)))]] = True
    return flags


def train_on_full_texts(
    prepared: dict[str, Table], params: Params, run: Runner
) -> tuple[Figures, dict[str, Fitted]]:
    tables = _train_and_dev(prepared, params)
    train, dev = (Dataset.of_table(table).with_texts(table.column("text")) for table in tables)
    return _fit({"full_text": Plan(train, dev, params.trained["retrain"])}, tables[1], params, run)


def fit_baselines(
    prepared: dict[str, Table], params: Params, cache: Path | None = None
) -> tuple[Figures, Suspects]:
    """Their scores, as in baselines.dev.tfidf, and the rows that the best one doubts.

    `cache` has the frozen output of the classifier on full texts.
    """
    tables = [prepared["train"], *(prepared[split].having("label") for split in ("dev", "test"))]
    rows, target = evenly(tables[0].column("label"), _MOST_ROWS), tables[0].target
    tables[0] = tables[0].take(rows)
    train, held_out, test = ((table.column("text"), table.column("label")) for table in tables)
    dev: Labelled | Folds = held_out
    if few := not held_out[0]:
        dev = Folds(tables[0].column("fold"))
        if not dev.can_judge(train[1]):
            return {}, []
    log.info("Fitting the baselines on %d texts.", len(rows))
    baselines, encoder = {"tfidf": tfidf_baseline(train, dev, target)}, params.train.encoder
    if params.train.weights_source == encoder and (
        few or not params.retrain.skip
    ):  # GloVe is no encoder
        cache = cache if params.retrain.encoder == encoder else None
        pretrained = load_pretrained(encoder)
        baselines["embeddings"] = embeddings_baseline(
            pretrained, train, dev, target, cache, params.device, params.retrain.precision
        )
    figures = {f"baselines.dev.{name}": one.dev_score for name, one in baselines.items()}
    figures |= {
        f"baselines.test.{name}": one.score(*test) for name, one in baselines.items() if test[0]
    }
    judge = max(baselines.values(), key=lambda one: one.dev_score)
    return figures, _suspects(judge, prepared, rows, params.seed)


def _suspects(
    judge: Baseline, prepared: dict[str, Table], learnt: list[int], seed: int
) -> Suspects:
    """Of every labelled row but the user's corrections. The judge has learnt these rows of train."""
    found: Suspects = []
    for split in ("train", "dev", "test"):
        texts, labels, marks = map(prepared[split].column, ("text", "label", "marked"))
        own, seen = list[Any](), learnt if split == "train" else []
        if seen:
            own += [
                (seen[n], *rest)
                for n, *rest in label_suspects(judge, [labels[n] for n in seen], seed)
            ]
        if rows := sorted({row for row, label in enumerate(labels) if label} - {*seen}):
            features = judge.features([texts[row] for row in rows])
            own += [
                (rows[n], *rest) for n, *rest in doubted(judge, features, [labels[n] for n in rows])
            ]
        found += [
            (split, row, instead, margin) for row, instead, margin in own if marks[row] is None
        ]
    return sorted(found, key=lambda suspect: -suspect[-1])[:_SUSPECTS]


def _train_and_dev(tables: dict[str, Table], params: Params) -> tuple[Table, Table]:
    train = tables["train"]
    if (most := params.retrain.max_rows) and len(train) > most:
        log.info("Learning from %d of %d train rows, by retrain.max_rows.", most, len(train))
        train = train.take(
            range(most) if train.aspect.multi else evenly(train.column("label"), most)
        )
    return train, tables["dev"]


def _fit(
    plans: dict[str, Plan], dev: Table, params: Params, run: Runner
) -> tuple[Figures, dict[str, Fitted]]:
    fitted, figures = fit_each(plans, params.seed, run), Figures()
    for name, one in fitted.items():
        figures |= _named(name, one.model.origin["dev"], dev)
    return figures, fitted


def _named(name: str, scores: Figures, dev: Table) -> Figures:
    return {
        f"{name}_{kind}": scores[kind]
        for kind in ("accuracy", "balanced_accuracy", dev.target.figure)
    }
