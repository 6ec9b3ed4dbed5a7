"""From all that the user gave to a calibrated model, and the answers for the held-out rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from yofo import __version__
from yofo.data.folds import Fold
from yofo.errors import log
from yofo.methods.dataset import Dataset, LabelColumn
from yofo.methods.effort import FAST
from yofo.methods.settings import TrainSettings
from yofo.runtime.answers import Question
from yofo.runtime.block import Block
from yofo.runtime.calibration import Familiarity, text_vectors
from yofo.runtime.explanation import Explanation
from yofo.runtime.prediction import Prediction
from yofo.saving.folder import Model
from yofo.saving.in_torch import predicted, torch_explainer
from yofo.targets import Classes
from yofo.targets.decision import class_number, parse_rule
from yofo.training.calibration import calibrated
from yofo.training.candidates import choose
from yofo.training.curve import accuracy, learning_curve, static_accuracy
from yofo.training.effort import Trial, texts_a_second, with_other_efforts
from yofo.training.familiarity import clusters_for, with_threshold
from yofo.training.fit import TEACHER, Compute
from yofo.training.job import SPEEDS, Curves, Point
from yofo.training.learner import Candidate, Fit, Learner
from yofo.training.material import Material
from yofo.training.teachers import ZERO_SHOT
from yofo.training.teachers.sentences import CHAIN

_TEXTS_FOR_PRECISION = (
    2000  # of the guarded class; the bound is then within a point or two of the precision
)


class Learnt(NamedTuple):
    model: Model
    curves: Curves  # of the first fold's jobs
    # Where the model has learnt from the held-out rows too, their answers by the folds, which have not.
    held_out: Iterator[Explanation] | None


def learn(
    material: Material,
    recipes: Sequence[TrainSettings],
    seed: int,
    compute: Compute,
    with_curve: bool = False,
) -> Learnt:
    """`with_curve` adds the accuracy with fewer labels, and with no layer, to the model's record."""
    learner = Learner(material, seed, compute)
    chosen, reasons, trial = choose(learner, recipes)
    best = _with_folds_for_rule(learner, chosen)
    settings, folds = best.settings, learner.folds(best)
    predictions = learner.predictions(best, folds) if folds else []
    # Dev cannot both choose the epoch and be learnt from.
    is_refitted = not folds or (material.learns_from_all and not settings.stopping.keeps_best_epoch)
    last = material.everything if is_refitted else folds[0]
    model, (fit,) = learner.model(best, last), learner.fits(best, folds[:1] or [last])
    model.method.to(compute.device)
    train, held_out = material.as_learnt.take(last.learn), material.held_out(folds)
    if cut := sum(text.truncated for text in learner.corpora(settings).pieces(train.texts)):
        log.info(
            "%d of %d training texts are cut short, as long_texts asks.", cut, len(train.texts)
        )
    _record(model, fit, train, seed)
    model.record.teachers, model.record.choices, model.record.folds = (
        [*best.teachers, *[CHAIN] * fit.by_chain],
        [*reasons, *filter(None, [fit.account])],
        len(folds),
    )
    if not folds:  # the shares of words can be set on any texts
        block = Block(learner.any_texts())
        held_out = Dataset(
            block.texts, [LabelColumn(one.aspect, [None] * len(block)) for one in train.columns]
        )
        predictions = [predicted(model, block, number) for number in range(len(train.columns))]
    model = calibrated(model, settings, train, held_out, predictions)
    model, clusters = _with_familiarity(model, learner, best, last)
    model.method.cpu()
    # These figures are of fits with no zero-shot teacher, which say nothing of a model that had one.
    if (
        with_curve
        and folds
        and isinstance(material.target, Classes)
        and settings.effort_level != FAST  # its fits would take a sixth of the run
        and not (settings.has_gate or fit.job.trains_layers or ZERO_SHOT in best.teachers)
    ):
        model.record.learning_curve = learning_curve(learner, chosen)
        if fit.job.config.layers and not (trial or dict(settings)["reads_query"]):
            model.record.static_accuracy = static_accuracy(learner, chosen)
    curves = {
        ".".join(filter(None, [job, name])): points
        for job, state in fit.states.items()
        for name, points in state.curves.items()
    }
    if with_curve and (trial := with_other_efforts(learner, chosen, trial)):
        curves[SPEEDS] = _record_trial(model, learner, trial)
    answers = (
        _answers(model, learner, best, predictions[0], clusters)
        if folds not in ([], [last])
        else None
    )
    return Learnt(model, curves, answers)


def _with_folds_for_rule(learner: Learner, candidate: Candidate) -> Candidate:
    """A precision can be promised only on many texts of its class, so more are held out, if fits are quick."""
    material, folds = learner.material, learner.folds(candidate)
    if not (folds and (rule := parse_rule(candidate.settings.decision))):
        return candidate
    if candidate.settings.has_gate or learner.fits(candidate, folds)[0].job.trains_layers:
        return candidate
    number = class_number(rule[0], material.target.classes, "--decision")
    for fold in material.further_folds:
        folds += [fold] * bool(material.truth(folds)[0][:, number].sum() < _TEXTS_FOR_PRECISION)
    return candidate._replace(folds=len(folds))


def _record(model: Model, fit: Fit, train: Dataset, seed: int) -> None:
    record = model.record
    record.version, record.seed, record.rows = __version__, seed, len(train.texts)
    record.encoder_digest = fit.job.encoder_digest
    record.marked = sum(flags is not None for flags in train.marks)
    record.held_out = dict(fit.states[""].chosen)
    record.warnings = model.method.warnings(record.held_out)
    for name, state in fit.states.items():
        record.pre_training |= state.chosen if name not in ("", TEACHER) else {}


def _record_trial(model: Model, learner: Learner, trial: Trial) -> list[Point]:
    """Returns the candidates' speeds, which depend on the machine and so stay out of the model."""
    record, (candidates, folds, chosen) = model.record, trial
    record.candidates = {name: accuracy(learner, one, folds) for name, one in candidates.items()}
    record.chosen_candidate, record.sample_rows = chosen, len(folds[0].learn)
    return [
        {"step": number, "texts_a_second": texts_a_second(learner, one, folds[0])}
        for number, one in enumerate(candidates.values())
    ]


def _with_familiarity(
    model: Model, learner: Learner, candidate: Candidate, last: Fold
) -> tuple[Model, list[Familiarity | None]]:
    """And each fold's clusters, which are of the texts that it learnt from."""
    material, settings, table = learner.material, candidate.settings, model.method.piece_table()
    pieces, folds = learner.corpora(settings).pieces, learner.folds(candidate)
    if not (settings.unsure_share and folds):
        return model, [None] * len(folds)
    clusters = {
        fold: clusters_for(pieces(material.as_learnt.take(fold.learn).texts), table)
        for fold in {*folds, last}
    }
    similarities = [
        known.similarity(text_vectors(pieces(material.texts(fold.held_out)), table))
        for fold in folds
        if (known := clusters[fold])
    ]
    if not (similarities and (final := clusters[last])):
        return model, [None] * len(folds)
    final = with_threshold(final, np.concatenate(similarities), settings.unsure_share)
    by_fold = [
        known and known._replace(threshold=final.threshold) for known in map(clusters.get, folds)
    ]
    return model._replace(familiarity=final), by_fold


def _answers(
    model: Model,
    learner: Learner,
    candidate: Candidate,
    prediction: Prediction,
    clusters: list[Familiarity | None],
) -> Iterator[Explanation]:
    """For the main aspect, decided and marked by the model's own calibration."""
    explainer, texts, words = torch_explainer(model, "float32"), slice(0, 0), slice(0, 0)
    question = Question(explainer.marker.unit, None, None, True)
    for fold, familiarity in zip(learner.folds(candidate), clusters, strict=True):
        block = Block(learner.material.texts(fold.held_out))
        texts, words = (
            slice(texts.stop, texts.stop + len(block)),
            slice(words.stop, words.stop + len(block.words)),
        )
        pieces = learner.corpora(candidate.settings).pieces(block.texts)
        reading = explainer.by_pieces.reading(pieces, [prediction.part(texts, words)])
        yield from replace(explainer, familiarity=familiarity).answered(
            block, reading, [0], question
        )
