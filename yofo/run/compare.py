"""The other classifiers, which a model and its rationales are measured against."""

from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from yofo import __version__
from yofo.data.sampling import evenly
from yofo.data.tables import Splits, Table
from yofo.encoder.pretrained import load_pretrained
from yofo.errors import log
from yofo.evaluation.baselines import random_spans
from yofo.evaluation.classifiers import (
    Baseline,
    Labelled,
    embedder,
    embeddings_baseline,
    tfidf_baseline,
)
from yofo.evaluation.suspects import doubted, label_suspects
from yofo.methods.dataset import Dataset
from yofo.run.params import Params
from yofo.runtime.text.words import Flags, flagged_text
from yofo.saving.folder import Model
from yofo.saving.record import TrainingRecord
from yofo.targets import Classes, Score
from yofo.training.fit import Compute, make_jobs
from yofo.training.job import Curves, Job
from yofo.training.selection import LEAST_TO_JUDGE, select

_MOST_CHARACTERS = 20_000_000  # more would take the baselines longer than the model
_SUSPECTS, _AT_ONCE = 200, 8192
Suspects = list[tuple[str, int, str, float]]  # a split, and the fields of a `Suspect`
Figures = dict[str, float]


class Fitted(NamedTuple):
    model: Model
    curves: Curves


def retrains(tables: dict[str, Table], params: Params) -> bool:
    """Dev is all that these classifiers are scored on, and with few labels it is tiny."""
    if not params.retrain.skip and not _is_plain(tables["dev"], params):
        log.info("No classifier is retrained: those read no query, and learn no score.")
        return False
    is_tiny = params.prepare.cross_validate and len(tables["dev"]) < LEAST_TO_JUDGE
    if is_tiny and not params.retrain.skip:
        log.info("No classifier is retrained: with so few labels, dev is too small to score it on.")
    return not (params.retrain.skip or is_tiny)


def _is_plain(table: Table, params: Params) -> bool:
    return isinstance(table.target, Classes) and not params.prepare.query_column


def retrain_on_rationales(
    rationales: dict[str, Table], params: Params, compute: Compute
) -> tuple[Figures, dict[str, Fitted]]:
    """Fresh classifiers on the rationales alone, on random spans, and perhaps on all the rest."""
    choices: dict[str, Callable[[Flags], Flags]] = {
        "rationale": lambda kept: kept,
        "random": partial(random_spans, random=np.random.default_rng(params.seed)),
    }
    choices |= {"complement": np.invert} if params.retrain.complement else {}
    tables, data = _train_and_dev(rationales, params), {}
    for name, choose in choices.items():
        shown = (map(flagged_text, t.column("text"), map(choose, _never_empty(t))) for t in tables)
        train, dev = map(Dataset.with_texts, map(Dataset.of_table, tables), shown)
        data[name] = train, dev
    figures, fitted = _fit(data, tables[1], params, compute)
    labels = tables[1].column("label")
    commonest = Counter(rationales["train"].column("label")).most_common(1)[0][0]
    majority = tables[1].target.scores(labels, [commonest] * len(labels))
    return figures | _named("majority", majority, tables[1]), fitted


def _never_empty(rationales: Table) -> list[Flags]:
    """A text of the background class gets its best words, or its emptiness would give the label away."""
    flags = rationales.word_flags("spans")
    share = np.concatenate([kept for kept in flags if kept.any()] or [np.zeros(1, bool)]).mean()
    for kept, scores in zip(flags, rationales.word_scores(), strict=True):
        if not kept.any():
            kept[np.argsort(-scores)[: max(1, round(share * len(kept)))]] = True
    return flags


def train_on_full_texts(
    prepared: dict[str, Table], params: Params, compute: Compute
) -> tuple[Figures, dict[str, Fitted]]:
    tables = _train_and_dev(
        {k: one.ignoring(params.train.ignored) for k, one in prepared.items()}, params
    )
    train, dev = (Dataset.of_table(table).with_texts(table.column("text")) for table in tables)
    return _fit({"full_text": (train, dev)}, tables[1], params, compute)


def fit_baselines(splits: Splits, params: Params, compute: Compute) -> tuple[Figures, Suspects]:
    """Their scores, as in baselines.dev.tfidf, and the rows that the best one doubts."""
    if not (rows := baseline_rows(splits := splits.ignoring(params.train.ignored), params)):
        return {}, []
    log.info("Fitting the baselines on %d texts.", len(rows.learnt))
    baselines, encoder = {"tfidf": tfidf_baseline(rows)}, params.train.encoder
    # GloVe is no encoder. A large file's embeddings take long, so they go with the retrained classifiers.
    is_worth_it = rows.folds[1:] or not params.retrain.skip or isinstance(rows.target, Score)
    if params.train.weights_source == encoder and is_worth_it and not params.prepare.query_column:
        lists = [splits.tables[split].column("text") for split in ("train", "dev")]
        embed = embedder(load_pretrained(encoder), compute, params.retrain.precision, lists)
        baselines["embeddings"] = embeddings_baseline(rows, embed)
    figures = {f"baselines.dev.{name}": one.held_out_score for name, one in baselines.items()}
    if len(test := splits.tables["test"].having("label")):
        figures |= {
            f"baselines.test.{name}": one.score(test.column("text"), test.column("label"))
            for name, one in baselines.items()
        }
    if not _is_plain(test, params):
        return figures, []
    judges = list(baselines.values())
    return figures, _suspects(
        judges[select([one.losses for one in judges], errors=0)], splits, params.seed
    )


def baseline_rows(splits: Splits, params: Params) -> Labelled | None:
    """None if there is no fold, or one learns from a single class."""
    table, folds = splits.labelled, splits.folds
    rows = Labelled(
        table.column("text"),
        table.column("label"),
        folds,
        table.target,
        params.prepare.cross_validate,
    )
    if not folds or any(len({rows.labels[row] for row in fold.learn}) < 2 for fold in folds):
        return None
    return rows.sampled(_MOST_CHARACTERS).without_unused()


def _suspects(judge: Baseline, splits: Splits, seed: int) -> Suspects:
    """Of every labelled row but the user's corrections."""
    by_text = {judge.rows.texts[one.row]: one for one in label_suspects(judge, seed)}
    known, suspects = set(judge.rows.texts), Suspects()
    for split in ("train", "dev", "test"):
        texts, labels, marks = map(splits.tables[split].column, ("text", "label", "marked"))
        others = [row for row, label in enumerate(labels) if label and texts[row] not in known]
        for first in range(0, len(others), _AT_ONCE):
            rows = others[first : first + _AT_ONCE]
            logits = judge.logits([texts[row] for row in rows])
            by_text |= {
                texts[rows[one.row]]: one
                for one in doubted(judge, logits, [labels[row] for row in rows])
            }
        suspects += [
            (split, row, one.instead, one.margin)
            for row, text in enumerate(texts)
            if (one := by_text.get(text)) and marks[row] is None
        ]
    return sorted(suspects, key=lambda suspect: -suspect[-1])[:_SUSPECTS]


def _train_and_dev(tables: dict[str, Table], params: Params) -> tuple[Table, Table]:
    train = tables["train"]
    if (most := params.retrain.max_rows) and len(train) > most:
        log.info("Learning from %d of %d train rows, by retrain.max_rows.", most, len(train))
        train = train.take(evenly(train.target.strata(train.column("label")), most))
    return train, tables["dev"]


def _fit(
    data: dict[str, tuple[Dataset, Dataset]], dev: Table, params: Params, compute: Compute
) -> tuple[Figures, dict[str, Fitted]]:
    """A classifier for each pair of train and dev, with one start of the runner for them all."""
    settings, load, jobs = params.trained["retrain"], cache(load_pretrained), dict[str, Job]()
    for name, parts in data.items():
        jobs |= make_jobs(name, *parts, settings, params.seed, load)
    figures, fitted = Figures(), {}
    for name, state in compute.run(jobs).items():
        job = jobs[name]
        record = TrainingRecord(
            __version__,
            params.seed,
            rows=len(job.train),
            folds=1,
            held_out_rows=len(dev),
            held_out=state.chosen,
        )
        model = Model(
            job.new_method(state.chosen_weights).eval(), load(settings.encoder).tokenizer, record
        )
        figures, fitted[name] = (
            figures | _named(name, state.chosen, dev),
            Fitted(model, state.curves),
        )
    return figures, fitted


def _named(name: str, scores: Figures, dev: Table) -> Figures:
    return {
        f"{name}_{kind}": scores[kind]
        for kind in ("accuracy", "balanced_accuracy", dev.target.figure)
    }
