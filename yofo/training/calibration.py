"""Setting temperatures, thresholds and the limits of `unsure` from dev's labels."""

import numpy as np
from scipy.optimize import minimize_scalar

from yofo.devices import choose_device
from yofo.methods.inference import predict
from yofo.runtime.calibration import Calibration, Familiarity, text_vectors, unit_length
from yofo.runtime.text.pieces import Pieces
from yofo.runtime.text.words import Flags
from yofo.runtime.weights import Floats
from yofo.saving.folder import Model
from yofo.text.label_sets import set_scores
from yofo.training.dataset import Dataset
from yofo.training.dev import set_share_thresholds
from yofo.training.job import Job
from yofo.training.supervision import fit_shape

_DEV_TEXTS, _DEV_TEXTS_OF_SETS = 1500, 5000  # a threshold for each label needs more
# Whatever share is asked for, a class that is more likely wrong than right is unsure, and a near certain one is not.
_LOWEST_LEVEL, _HIGHEST_LEVEL = 0.5, 0.95
_FAR_PART = 0.125  # of the unsure share, which goes to the texts that are far from training
_PRIOR_TEXTS = 5  # it holds the temperature near 1 where dev is tiny, or has no error
_LEAST_POSITIVES = 10  # a label with fewer takes the threshold that is best for all together
_CLUSTER_TEXTS, _MOST_CLUSTERS, _MOST_TEXTS, _ROUNDS = 20, 512, 20_000, 4


def set_on_dev(model: Model, job: Job, train: Dataset, dev: Dataset) -> Model:
    method, multi = model.method, job.aspects[0].multi
    share = getattr(job.settings, "unsure_share", None)
    if share is None and not multi:  # a plain classifier, of which only the accuracy is used
        return model
    pieces = job.dev.texts[: _DEV_TEXTS_OF_SETS if multi else _DEV_TEXTS]
    method.to(choose_device("cpu" if job.settings.device == "cpu" else "auto"))
    predicted = predict(method, pieces)
    by_votes = method.votes is not None and not method.guarantees.certified
    marks = fit_shape(method, train, job.train.texts) if by_votes else {}
    method.cpu()
    if method.votes is not None:
        set_share_thresholds(method, dev.texts, predicted, marks.get("shape", ()))
    calibrations = []
    for number, aspect in enumerate(job.aspects):
        labels, weights, _ = (values[: len(pieces), number].numpy() for values in job.dev.targets)
        raw = np.stack([found[number].probabilities for found in predicted])[weights > 0]
        truth = (labels if multi else labels[:, None] == np.arange(len(aspect.classes)))[
            weights > 0
        ]
        calibrations.append(own := fit_calibration(raw, truth, multi, share or 0))
        if multi:
            model.origin["dev"] |= set_scores(truth, own.predicted(own.probabilities(raw, True)))
    calibrations[0] = calibrations[0]._replace(**marks)
    known = fit_familiarity(job.train.texts, pieces, method.piece_table(), share) if share else None
    return model._replace(calibrations=calibrations, familiarity=known)


def fit_calibration(raw: Floats, truth: Flags, multi: bool, unsure_share: float) -> Calibration:
    """Both arrays are (text, class), for the dev texts that have a label."""
    if not len(raw):
        return Calibration()

    def log_loss(log_temperature: float) -> float:
        chances = Calibration(np.exp(log_temperature)).probabilities(raw.astype(float), multi)
        right = np.where(truth, chances, 1 - chances) if multi else chances[truth]
        return -np.log(right.clip(1e-12)).sum() + _PRIOR_TEXTS * log_temperature**2

    best = minimize_scalar(log_loss, bounds=(-2, 2), method="bounded").x
    scaled = Calibration(round(float(np.exp(best)), 4))
    chances = scaled.probabilities(raw, multi)
    level = np.quantile(chances.max(1), unsure_share * (1 - _FAR_PART))
    level = np.clip(level, 0 if multi else _LOWEST_LEVEL, _HIGHEST_LEVEL) * (unsure_share > 0)
    if multi:
        thresholds, empty = best_thresholds(chances, truth), not truth.any(1).all()
        scaled = scaled._replace(thresholds=thresholds, may_be_empty=empty)
    return scaled._replace(unsure_below=round(float(level), 4))


def best_thresholds(chances: Floats, truth: Flags) -> list[float]:
    """For each label, the probability that gives its best F1."""

    def best(own: Floats, wanted: Flags) -> float:
        order = np.argsort(-own, kind="stable")
        f1 = wanted[order].cumsum() / (np.arange(len(own)) + 1 + wanted.sum())
        return round(float(own[order][f1.argmax() :][:2].mean()), 6)

    shared = best(chances.ravel(), truth.ravel())
    return [
        best(own, wanted) if wanted.sum() >= _LEAST_POSITIVES else shared
        for own, wanted in zip(chances.T, truth.T, strict=True)
    ]


def fit_familiarity(
    train: list[Pieces], dev: list[Pieces], piece_table: Floats, unsure_share: float
) -> Familiarity:
    """The clusters come from a few rounds of k-means by cosine."""
    vectors = text_vectors(train[:: 1 + len(train) // _MOST_TEXTS], piece_table)
    vectors = unit_length(vectors - (mean := vectors.mean(0)))
    centres = vectors[:: max(_CLUSTER_TEXTS, len(vectors) // _MOST_CLUSTERS)]
    for _ in range(_ROUNDS):
        sums = np.zeros_like(centres)
        np.add.at(sums, (vectors @ centres.T).argmax(1), vectors)
        centres = unit_length(sums)
    found = Familiarity(np.vstack([mean, centres]), -1)
    nearness = found.nearness(text_vectors(dev, piece_table))
    least = np.quantile(nearness, unsure_share * _FAR_PART, method="lower") - 1e-4
    return found._replace(least=round(float(least), 5))
