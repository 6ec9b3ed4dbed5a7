"""Setting temperatures, thresholds and the limits of `unsure` from dev's labels."""

import numpy as np
import torch
from sklearn.cluster import KMeans

from yofo.methods.inference import predict
from yofo.runtime.calibration import Calibration, Familiarity, text_vectors, unit_length
from yofo.runtime.prediction import Prediction
from yofo.runtime.text.pieces import Pieces
from yofo.runtime.weights import Floats
from yofo.saving.folder import Model
from yofo.training.dataset import Dataset
from yofo.training.dev import set_share_thresholds
from yofo.training.job import Job
from yofo.training.supervision import fit_mark_extent

_DEV_TEXTS, _DEV_TEXTS_OF_SETS = 1500, 5000  # a threshold for each label needs more
_FAR_PART = 0.125  # of the unsure share, which goes to the texts that are far from training
_LEAST_TEXTS = 10  # behind any stored vector, since one text's words can be read off its own
_CLUSTER_TEXTS, _MOST_CLUSTERS, _MOST_TEXTS, _ROUNDS = 20, 512, 20_000, 4


def set_on_dev(model: Model, job: Job, train: Dataset, dev: Dataset, device: torch.device) -> Model:
    method, multi = model.method, job.aspects[0].multi
    share = getattr(job.settings, "unsure_share", None)
    if share is None and not multi:  # a plain classifier, of which only the accuracy is used
        return model
    pieces = job.dev.texts[: _DEV_TEXTS_OF_SETS if multi else _DEV_TEXTS]
    predicted = predict(method.to(device), pieces)
    model = calibrated(model, train, job.train.texts, dev, predicted)
    known = fit_familiarity(job.train.texts, pieces, method.piece_table(), share) if share else None
    return model._replace(familiarity=known)


def calibrated(
    model: Model,
    train: Dataset,
    pieces: list[Pieces],
    dev: Dataset,
    predicted: list[list[Prediction]],
) -> Model:
    """`pieces` are those of train, and `predicted` is for the first texts of dev."""
    method, multi = model.method, model.method.aspects[0].multi
    by_votes = method.votes is not None and not method.guarantees.certified
    extent = fit_mark_extent(method, train, pieces) if by_votes else {}
    method.cpu()
    if method.votes is not None:
        set_share_thresholds(method, dev.texts, predicted, extent.get("extent_weights", ()))
    calibrations, level = [], getattr(method.settings, "unsure_share", 0) * (1 - _FAR_PART)
    for number, target in enumerate(method.label_targets):
        labels = dev.columns[number].labels[: len(predicted)]
        known = target.weights(labels) > 0
        raw = np.stack([by_aspect[number].probabilities for by_aspect in predicted])[known]
        # A class that is known by its name alone counts as one text.
        counts = target.indicators(train.columns[number].labels).sum(0).clip(1)
        truth = target.encode(labels)[known]
        calibrations.append(
            fitted := target.calibrate(raw, truth, counts / counts.sum(), level)
            if len(raw)
            else Calibration(unsure_below=0.5 * (level > 0))
        )
        if multi:  # the figures during training had no thresholds yet
            guesses = target.decide(fitted.probabilities(raw, multi), fitted)
            scores = target.scores(target.decode(truth), target.decode(guesses))
            model.origin["dev"] |= {key: v for key, v in scores.items() if key != "classes"}
    calibrations[0] = calibrations[0]._replace(**extent)
    return model._replace(calibrations=calibrations)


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
    if len(vectors) < _LEAST_TEXTS:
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
    large = np.flatnonzero(sizes >= _LEAST_TEXTS) if sizes.max() >= _LEAST_TEXTS else np.array([0])
    nearest = large[means.transform(vectors)[:, large].argmin(1)]
    return np.where(np.isin(means.labels_, large), means.labels_, nearest)
