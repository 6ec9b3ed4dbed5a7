"""From few labels to a calibrated model, with the heads of its folds."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from yofo import __version__
from yofo.encoder.pretrained import load_pretrained
from yofo.methods.inference import by_aspect, predict
from yofo.methods.votes import for_votes
from yofo.methods.word.model import Word
from yofo.methods.word.settings import WordSettings
from yofo.runtime.calibration import text_vectors
from yofo.saving.folder import CENTRES, Model
from yofo.saving.folds import fold_model
from yofo.training.calibration import calibrated, clusters_for, with_threshold
from yofo.training.dataset import Dataset, LabelColumn
from yofo.training.few_labels.cached import Setup
from yofo.training.few_labels.choice import SHARES, Fold, Heads, accuracy, choose, held_out_rows
from yofo.training.few_labels.curve import curve_of_folds
from yofo.training.few_labels.learner import Learner, Lessons
from yofo.training.fit import Fitted
from yofo.training.spelling import Part
from yofo.training.supervision import without_shortcuts

_MOST_CALIBRATING = 300  # held-out rows of each fold


def fit_few(
    lessons: Lessons,
    fold_numbers: Sequence[int | None],
    settings: WordSettings,
    setup: Setup,
    with_curve: bool,
) -> Fitted:
    """A labelled row is held out in the fold of its number, and with None in no fold."""
    start, train = for_votes(load_pretrained(settings.encoder)), lessons.labelled
    depth, shares = settings.depth(start.config.layers), _shares(settings, bool(start.config.stock))
    if start.config.stock and not any(shares):  # its last layer may end in a norm of its own
        start = start.lowest(depth)
    lessons = lessons._replace(labelled=without_shortcuts(train))
    learner = Learner(lessons, start, settings, [depth], setup)
    folds = [
        Fold(
            *(
                [row for row, own in enumerate(fold_numbers) if (own == n) == held]
                for held in (False, True)
            )
        )
        for n in sorted({n for n in fold_numbers if n is not None})
    ]
    choice = choose(learner, folds, depth, shares)
    share = choice.trial.share
    start = start if share else start.lowest(depth)
    method = Word(
        settings.model_copy(update={"k": depth, "top_share": share}), start.config, [learner.aspect]
    )
    method.load_pretrained(start.weights)
    method.eval().votes[0].load_state_dict(_weights(choice.final, share))
    origin = {"version": __version__, "seed": setup.seed, "rows": len(train.texts), "warnings": []}
    origin |= {"choice": choice.reason, "folds": len(folds), "taught": choice.trial.taught}
    origin |= {"marked": n} if (n := sum(m is not None for m in train.marks)) else {}
    history = choice.final.votes.history
    if folds:
        right = choice.trial.logits.argmax(1) == learner.encoded[held_out_rows(folds)]
        balanced = accuracy(learner, folds, choice.trial.logits)
        origin |= {
            "dev_rows": len(right),
            "dev": {"accuracy": float(right.mean()), "balanced_accuracy": balanced},
        }
        history = [*history, *(curve_of_folds(learner, folds, choice) if with_curve else [])]
    model = Model(
        method, start.tokenizer, origin, folds=[_weights(h, share) for h in choice.trial.by_fold]
    )
    return Fitted(_set_on_folds(model, learner, lessons, folds), history)


def _shares(settings: WordSettings, stock: bool) -> list[float]:
    """The top layer's shares to try. Whoever sets k wants no higher layer to run."""
    if settings.top_share is not None or settings.k is not None:
        return [settings.top_share or 0.0]
    return [share for share in SHARES if share or not stock]


def _weights(heads: Heads, share: float) -> dict[str, Tensor]:
    weights = dict(heads.votes.heads[0].state_dict())
    weights["votes.weight"] = heads.gain * weights["votes.weight"]
    return weights | ({"top.weight": torch.from_numpy(heads.linear).float()} if share else {})


def _set_on_folds(model: Model, learner: Learner, lessons: Lessons, folds: list[Fold]) -> Model:
    """All that a model with many labels sets on dev is set here on the held-out rows."""
    method, (train, _, unlabelled) = model.method.to(learner.setup.device), lessons
    splitter, table = method.settings.splitter(model.tokenizer, method.config), method.piece_table()
    pieces, rows, predicted, similarities = splitter.split(train.texts), [], [], []
    parts: list[Part] = []
    for number, fold in enumerate(folds):
        rows += (own := fold.held_out[:_MOST_CALIBRATING])
        held_out = [pieces[row] for row in own]
        predicted += predict(fold_model(model, number).method, held_out)
        parts.append(Part(train.take(fold.train), len(own)))
        if known := clusters_for([pieces[row] for row in fold.train], table):
            similarities.append(known.similarity(text_vectors(held_out, table)))
            model.folds[number][CENTRES] = torch.from_numpy(known.centres)
    dev = train.take(rows)
    if not folds:  # the shares of words can be set on any texts
        texts = [*unlabelled[:1000]] or learner.texts
        dev = Dataset(texts, [LabelColumn(learner.aspect, [None] * len(texts))])
        predicted = predict(method, splitter.split(texts))
    model = calibrated(model, train, pieces, dev, by_aspect(predicted), parts)
    share, known = learner.settings.unsure_share, clusters_for(pieces, table)
    if share and known and similarities:
        model = model._replace(
            familiarity=with_threshold(known, np.concatenate(similarities), share)
        )
    return model
