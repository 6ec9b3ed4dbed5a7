"""Setting temperatures, thresholds and the limits of `unsure` from dev's labels."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sklearn.cluster import KMeans

from yofo.data.seen import LEAST_TEXTS
from yofo.methods.inference import by_aspect, predict
from yofo.runtime.block import Block
from yofo.runtime.calibration import Calibration, Familiarity, text_vectors, unit_length
from yofo.runtime.prediction import Prediction
from yofo.runtime.text.markup import is_mostly_quoted
from yofo.runtime.text.pieces import Pieces
from yofo.runtime.text.words import word_count
from yofo.runtime.weights import Floats
from yofo.saving.folder import Model
from yofo.targets import Target
from yofo.targets.decision import BALANCED, decide
from yofo.training.background import background_of
from yofo.training.dataset import Dataset, LabelColumn
from yofo.training.job import Job
from yofo.training.shares import set_shares
from yofo.training.spelling import Part, with_spelling
from yofo.training.supervision import fit_mark_extent

_DEV_TEXTS, _DEV_TEXTS_TO_DECIDE = 1500, 5000  # a threshold for a label needs more
_FAR_PART = 0.125  # of the unsure share, which goes to the texts that are far from training
_CLUSTER_TEXTS, _MOST_CLUSTERS, _MOST_TEXTS, _ROUNDS = 20, 512, 20_000, 4
_UNUSUAL_LENGTH, _LEAST_UNUSUAL = 3, 30  # times the longest training text, and words
_LEAST_MARKED = 10  # texts; a few corrections that keep some words of a harmless text show nothing
_USUAL_QUOTES = 0.05  # of the training texts


def set_on_dev(model: Model, job: Job, train: Dataset, dev: Dataset, device: torch.device) -> Model:
    method, multi, settings = model.method, job.aspects[0].multi, job.settings
    share = getattr(settings, "unsure_share", None)
    if share is None and not multi:  # a plain classifier, of which only the accuracy is used
        return model
    decides = multi or getattr(settings, "decision", BALANCED) != BALANCED
    pieces = job.dev.texts[: _DEV_TEXTS_TO_DECIDE if decides else _DEV_TEXTS]
    found, parts = by_aspect(predict(method.to(device), pieces)), [Part(train, len(pieces))]
    model = calibrated(model, train, job.train.texts, dev.take(range(len(pieces))), found, parts)
    known = fit_familiarity(job.train.texts, pieces, method.piece_table(), share) if share else None
    return model._replace(familiarity=known)


def calibrated(
    model: Model,
    train: Dataset,
    pieces: list[Pieces],
    dev: Dataset,
    found: list[Prediction],
    parts: Sequence[Part],
) -> Model:
    """`pieces` are those of train, and `found` has each aspect's prediction of dev, part after part."""
    method, block = model.method, Block(dev.texts)
    found = [one.completed(block, None) for one in found]
    model, found[0] = with_spelling(model, train, parts, dev, block, found[0])
    by_votes = method.votes is not None and not method.guarantees.certified
    extent = fit_mark_extent(model, train, pieces) if by_votes else {}
    method.cpu()
    level = getattr(method.settings, "unsure_share", 0) * (1 - _FAR_PART)
    calibrations = [
        _of_probabilities(target, learnt, held_out, one.probabilities, level)
        for target, learnt, held_out, one in zip(
            method.label_targets, train.columns, dev.columns, found, strict=True
        )
    ]
    main = calibrations[0]._replace(**extent, **(_usual_texts(train.texts) if level else {}))
    main = _decided(model, main, dev.columns[0], found[0].probabilities)
    pairs = zip(train.columns[0].labels, train.marks, strict=False)
    marked = Counter(label for label, own in pairs if own is not None and own.any())
    background = background_of(
        model, main, block, found[0], {k for k, n in marked.items() if n >= _LEAST_MARKED}
    )
    calibrations[0] = main._replace(background=background)
    if method.votes is not None:
        calibrations = [
            set_shares(model, number, block, *pair)
            for number, pair in enumerate(zip(found, calibrations, strict=True))
        ]
    return model._replace(calibrations=calibrations)


def _of_probabilities(
    target: Target, train: LabelColumn, dev: LabelColumn, raw: Floats, unsure: float
) -> Calibration:
    if not (known := target.weights(dev.labels) > 0).any():
        return Calibration(unsure_below=0.5 * (unsure > 0))
    # A class that is known by its name alone counts as one text.
    counts = target.indicators(train.labels).sum(0).clip(1)
    return target.calibrate(
        raw[known], target.encode(dev.labels)[known], counts / counts.sum(), unsure
    )


def _usual_texts(texts: Sequence[str]) -> dict[str, Any]:
    if not texts:
        return {}
    return {
        "most_words": max(_LEAST_UNUSUAL, _UNUSUAL_LENGTH * max(map(word_count, texts))),
        "doubts_quotes": sum(map(is_mostly_quoted, texts)) < _USUAL_QUOTES * len(texts),
    }


def _decided(model: Model, calibration: Calibration, dev: LabelColumn, raw: Floats) -> Calibration:
    """With the decision rule. The figures of training had neither that nor the spelling, so they are renewed."""
    target, multi, origin = model.method.label_targets[0], dev.aspect.multi, model.origin
    known, rule = (
        target.weights(dev.labels) > 0,
        getattr(model.method.settings, "decision", BALANCED),
    )
    raw, truth = raw[known], target.encode(dev.labels)[known]
    has = target.indicators(dev.labels)[known]
    decision = decide(rule, target.classes, multi, calibration, raw, has)
    calibration = decision.calibration
    origin["decision"] = decision.account
    origin["warnings"] = [*origin.get("warnings", []), *filter(None, [decision.warning])]
    if len(raw) and (multi or rule != BALANCED or model.spelling):
        chances = calibration.probabilities(raw, multi)
        guesses = calibration.predicted(chances) if multi else calibration.labels(raw)
        scores = target.scores(target.decode(truth), target.decode(guesses))
        origin["dev"] |= {
            key: v for key, v in scores.items() if key not in ("classes", "confusion")
        }
        origin["dev_rows"] = len(raw)
    return calibration


def fit_familiarity(
    train: list[Pieces], dev: list[Pieces], piece_table: Floats, unsure_share: float
) -> Familiarity | None:
    known = clusters_for(train, piece_table)
    return known and with_threshold(
        known, known.similarity(text_vectors(dev, piece_table)), unsure_share
    )


def with_threshold(known: Familiarity, similarities: Floats, unsure_share: float) -> Familiarity:
    """`similarities` are of texts that the clusters were not made from."""
    threshold = np.quantile(similarities, unsure_share * _FAR_PART, method="lower") - 1e-4
    return known._replace(threshold=round(float(threshold), 5))


def clusters_for(train: list[Pieces], piece_table: Floats) -> Familiarity | None:
    vectors = text_vectors(train[:: 1 + len(train) // _MOST_TEXTS], piece_table)
    # Copies of a text, as of a marked example, count once, and so do texts with no known piece.
    vectors = np.array(list({vector.tobytes(): vector for vector in vectors}.values()))
    if len(vectors) < LEAST_TEXTS:
        return None
    vectors = unit_length(vectors - (mean := vectors.mean(0)))
    members = clusters_of(vectors)
    centres = unit_length(np.array([vectors[members == n].sum(0) for n in np.unique(members)]))
    return Familiarity(np.vstack([mean, centres]), -1)


def clusters_of(vectors: Floats) -> np.ndarray:
    """Each vector's cluster by k-means. The members of too small a cluster join the nearest other."""
    starts = vectors[:: max(_CLUSTER_TEXTS, len(vectors) // _MOST_CLUSTERS)]
    means = KMeans(len(starts), init=starts, max_iter=_ROUNDS).fit(vectors)
    sizes = np.bincount(means.labels_, minlength=len(starts))
    large = np.flatnonzero(sizes >= LEAST_TEXTS) if sizes.max() >= LEAST_TEXTS else np.array([0])
    nearest = large[means.transform(vectors)[:, large].argmin(1)]
    return np.where(np.isin(means.labels_, large), means.labels_, nearest)
