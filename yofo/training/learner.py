"""Fitting any candidate on any fold. No labels, ten and ten thousand all take these steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from yofo.data.folds import Fold
from yofo.encoder.pretrained import load_pretrained
from yofo.methods.dataset import Lesson
from yofo.methods.inference import by_aspect
from yofo.methods.protocol import Method
from yofo.methods.settings import FitSettings, TrainSettings
from yofo.methods.votes import for_votes
from yofo.registry import method_of
from yofo.runtime.block import Block
from yofo.runtime.prediction import Prediction
from yofo.runtime.spelling import Spelling
from yofo.runtime.weights import Floats
from yofo.saving.folder import Model
from yofo.saving.record import TrainingRecord
from yofo.training.corpora import Corpora
from yofo.training.fit import TEACHER, Compute, corpora_for, make_jobs
from yofo.training.job import Job, TrainerState
from yofo.training.linear import Linear, spread
from yofo.training.material import Material
from yofo.training.private_words import blanked
from yofo.training.selection import paired_losses
from yofo.training.spelling import fit_spelling
from yofo.training.teachers import TEACHERS
from yofo.training.teachers.sentences import after_teacher, gate_lesson
from yofo.training.teachers.teacher import Student
from yofo.training.top_layer import TopLayer

MAIN_JOB = "yofo"
_PROBED_TEXTS = 1000
T = TypeVar("T")


class Candidate(NamedTuple):
    """A method with values."""

    settings: TrainSettings
    teachers: tuple[str, ...] = ()  # beside the labels
    top_share: float = 0.0  # of the votes, which the top layer has
    spelling: float = 0.0  # the factor on the votes by spelling
    cost: float = 0.0  # of using it; only the order among candidates counts
    folds: int | None = None  # that it is fitted on, if not on the usual ones
    other_depths: tuple[int, ...] = ()  # that its rivals read, and that its own pass can store


class Fit(NamedTuple):
    """What the training loop made of one fold."""

    job: Job
    states: dict[str, TrainerState]  # by what follows the job's name, so its own is under ""
    account: str = ""  # of how its gate was taught
    by_chain: bool = False

    @classmethod
    def of(cls, name: str, jobs: dict[str, Job], states: dict[str, TrainerState]) -> "Fit":
        by_suffix = {title.removeprefix(name).lstrip("."): states[title] for title in jobs}
        return cls(jobs[name].after(states), by_suffix)

    def method(self) -> Method:
        return self.job.new_method(self.states[""].chosen_weights).eval()


class Learner:
    """It does nothing twice: candidates share their fits, their lessons and the encoder's passes."""

    def __init__(self, material: Material, seed: int, compute: Compute) -> None:
        self.material, self.seed, self.compute = material, seed, compute
        self.load = cache(load_pretrained)
        self._done: dict[tuple[Any, ...], Any] = {}
        self._jobs = 0

    def folds(self, candidate: Candidate) -> list[Fold]:
        material = self.material
        return material.all_folds[: candidate.folds or len(material.folds)]

    def losses(self, candidate: Candidate, folds: Sequence[Fold]) -> Floats:
        """Of each held-out row, for `select`."""
        logits = self.predictions(candidate, folds)[0].logits
        return paired_losses(self.material.target, logits, *self.material.truth(folds))

    def predictions(self, candidate: Candidate, folds: Sequence[Fold]) -> list[Prediction]:
        """By aspect, of the held-out rows, fold after fold."""
        self.fits(candidate, folds)
        texts = [self.material.texts(fold.held_out) for fold in folds]
        block = self._once(
            ("block", *folds), lambda: Block([text for part in texts for text in part])
        )
        by_fold = [self._held_out(candidate, fold) for fold in folds]
        main, *others = (one.completed(block, None) for one in by_aspect(by_fold))
        if share := candidate.top_share:
            main = main.times(self._gain(candidate, folds))
            main = main.plus(
                share * np.concatenate([self._top_votes(candidate, fold) for fold in folds]), block
            )
        if gain := candidate.spelling:
            main = main.plus(
                gain * np.concatenate([self._spelt_votes(fold) for fold in folds]), block
            )
        return [main, *others]

    def model(self, candidate: Candidate, fold: Fold) -> Model:
        """As it is fitted on that fold, and before any calibration."""
        (fit,), settings = self.fits(candidate, [fold]), candidate.settings
        job, weights = fit.job, dict(fit.states[""].chosen_weights)
        settled: dict[str, Any] = {"epochs": settings.epochs or job.epochs}
        if share := candidate.top_share:
            settled |= {
                "top_share": share,
                "k": settings.depth(self.load(settings.encoder).config.layers),
            }
            weights["votes.0.votes.weight"] = weights["votes.0.votes.weight"] * self._gain(
                candidate, self.folds(candidate)
            )
            weights["votes.0.top.weight"] = share * torch.from_numpy(
                self._top_linear(candidate, fold).weights
            )
        settings = settings.model_copy(update=settled)
        start = method_of(settings).starting_point(settings, self.load)
        method = replace(
            job, settings=settings, config=start.config, encoder_weights=start.weights
        ).new_method(weights)
        spelling = self.spelling(fold) if candidate.spelling else None
        return Model(
            method.eval(),
            start.tokenizer,
            TrainingRecord(),
            spelling=spelling and spelling.times(candidate.spelling),
        )

    def fits(self, candidate: Candidate, folds: Sequence[Fold]) -> list[Fit]:
        """Those that are new go to the runner together, which may have workers to start."""
        settings, material = self._trained(candidate), self.material
        keys = {fold: ("fit", *self._key(candidate), fold) for fold in folds}
        new, plans = [fold for fold in folds if keys[fold] not in self._done], {}
        for fold, lessons in zip(new, self.lessons(candidate, new), strict=True):
            # A gate sets its thresholds on dev's texts, also once it has learnt from them.
            is_first = material.folds[:1] == [fold] or (not fold.held_out and settings.has_gate)
            dev = material.held_out(material.folds[:1]) if is_first else None
            name = f"{MAIN_JOB} {self._jobs + 1}" if self._jobs else MAIN_JOB
            rows, self._jobs = material.as_learnt.take(fold.learn), self._jobs + 1
            jobs = make_jobs(name, rows, dev, settings, self.seed, self.load, self.corpora, lessons)
            jobs[name] = replace(jobs[name], other_depths=candidate.other_depths)
            plans[fold] = name, jobs
        if settings.teacher_settings():
            self._done |= {keys[fold]: self._taught_fit(*plan) for fold, plan in plans.items()}
        elif plans:
            states = self.compute.run(
                {k: job for _, jobs in plans.values() for k, job in jobs.items()}
            )
            self._done |= {keys[fold]: Fit.of(*plan, states) for fold, plan in plans.items()}
        return [self._done[keys[fold]] for fold in folds]

    def lessons(self, candidate: Candidate, folds: Sequence[Fold]) -> list[list[Lesson]]:
        """For each fold, that of each teacher."""
        if not candidate.teachers:
            return [[] for _ in folds]
        keys = {fold: ("lesson", *self._key(candidate), fold) for fold in folds}
        earlier = candidate._replace(teachers=candidate.teachers[:-1])
        if new := [fold for fold in folds if keys[fold] not in self._done]:
            lessons = TEACHERS[candidate.teachers[-1]].teach(
                self.material, self.student(earlier, new), new
            )
            self._done.update(zip(map(keys.get, new), lessons, strict=True))  # type: ignore[arg-type]
        pairs = zip(self.lessons(earlier, folds), folds, strict=True)
        return [[*before, self._done[keys[fold]]] for before, fold in pairs]

    def student(self, candidate: Candidate, folds: Sequence[Fold] = ()) -> Student:
        """If it has to be fitted on one of these folds, it is fitted on all of them together."""
        return _Student(self, candidate, folds)

    def voted(self, candidate: Candidate, fold: Fold, texts: Sequence[str]) -> list[Prediction]:
        """By aspect, what the trained method alone makes of these texts."""
        (fit,) = self.fits(candidate, [fold])
        method, corpora = fit.method().to(self.compute.device), self.corpora(candidate.settings)
        # The method reads its first view, which goes last. The others are stored in the same pass.
        views = fit.job.views[::-1]
        return corpora.predictions(method, texts, fit.job.frozen(method), views, self.compute.cache)

    def spelling(self, fold: Fold) -> Spelling | None:
        material = self.material
        return self._once(
            ("spelling", fold),
            lambda: fit_spelling(material.as_learnt.take(fold.learn), material.target),
        )

    def corpora(self, settings: FitSettings) -> Corpora:
        start = method_of(settings).starting_point(settings, self.load)
        key = "corpora", settings.weights_source, str(settings.splitter_options(start.config))
        # With the splits as its lists, other stages find its features, but a sample costs as much as all.
        is_shared = self.material.encoder in ("", settings.encoder)
        lists = self.material.splits if is_shared else []
        return self._once(key, lambda: corpora_for(settings, self.load, *lists))

    def top_layer(self, settings: TrainSettings) -> TopLayer:
        whole = for_votes(self.load(settings.encoder))
        key = (
            "top layer",
            settings.encoder,
            self.corpora(settings),
            settings.depth(whole.config.layers),
        )
        return self._once(
            key, lambda: TopLayer(whole, settings, self.corpora(settings), self.compute)
        )

    def linear(self, candidate: Candidate, fold: Fold, settings: TrainSettings) -> Linear:
        """Of the embeddings by the encoder of `settings`, from what the candidate learns from."""

        def fit() -> Linear:
            (lessons,), material = self.lessons(candidate, [fold]), self.material
            return self.top_layer(settings).fit(
                material.as_learnt.take(fold.learn), lessons, material.unlabelled_as_learnt
            )

        return self._once(("linear", *self._key(candidate), fold, settings.encoder), fit)

    def _taught_fit(self, name: str, jobs: dict[str, Job]) -> Fit:
        """The teacher runs first, and then the chain, and then what learns from them."""
        teacher, material = jobs[title := f"{name}.{TEACHER}"], self.material
        states = self.compute.run({key: job for key, job in jobs.items() if key != name})
        spare = (blanked(text, material.private_words) for text in material.spare)
        others = self.corpora(teacher.settings).pieces([*material.unlabelled_as_learnt, *spare])
        lesson = gate_lesson(teacher, states[title].chosen_weights, others, self.compute.cache)
        states |= self.compute.run(later := after_teacher(name, jobs, states, lesson))
        fit = Fit.of(name, jobs | later, states)
        return fit._replace(account=lesson.account, by_chain=lesson.by_chain)

    def _trained(self, candidate: Candidate) -> TrainSettings:
        """What the training loop fits. The top layer is fitted apart, so its share makes no other fit.

        But an encoder that `transformers` runs gives another layer k once it is cut off there.
        """
        settings = candidate.settings
        if settings.has_gate:
            return settings
        stays_whole = candidate.top_share and self.load(settings.encoder).config.stock
        return settings.model_copy(update={"top_share": 1.0 if stays_whole else None})

    def _key(self, candidate: Candidate) -> tuple[str, tuple[str, ...]]:
        return self._trained(candidate).model_dump_json(), candidate.teachers

    def _held_out(self, candidate: Candidate, fold: Fold) -> list[Prediction]:
        texts = self.material.texts(fold.held_out)
        return self._once(
            ("held out", *self._key(candidate), fold), lambda: self.voted(candidate, fold, texts)
        )

    def _top_linear(self, candidate: Candidate, fold: Fold) -> Linear:
        return self.linear(candidate, fold, candidate.settings)

    def _top_votes(self, candidate: Candidate, fold: Fold) -> Floats:
        top, texts = self.top_layer(candidate.settings), self.material.texts(fold.held_out)
        return self._once(
            ("top votes", *self._key(candidate), fold),
            lambda: top.votes(self._top_linear(candidate, fold), texts),
        )

    def _spelt_votes(self, fold: Fold) -> Floats:
        spelling = self.spelling(fold)
        assert spelling is not None
        return spelling.votes(Block(self.material.texts(fold.held_out)))

    def _gain(self, candidate: Candidate, folds: Sequence[Fold]) -> float:
        """The factor on the trained votes that leaves the top layer its share of the logits' spread."""
        material, top = self.material, self.top_layer(candidate.settings)
        if folds:
            probes = {fold: material.texts(fold.held_out) for fold in folds}
            voted = [self._held_out(candidate, fold)[0].logits for fold in folds]
        else:
            probes = {material.everything: [*self.any_texts()]}
            voted = [self.voted(candidate, material.everything, self.any_texts())[0].logits]
        linear = [
            self._top_linear(candidate, fold).logits(top.embeddings(texts))
            for fold, texts in probes.items()
        ]
        return (
            (1 - candidate.top_share)
            * spread(np.concatenate(linear))
            / spread(np.concatenate(voted))
        )

    def any_texts(self) -> Sequence[str]:
        """For what needs no label, where no row is held out."""
        material = self.material
        described = [text for texts in material.class_examples.values() for text in texts]
        return (material.unlabelled_as_learnt or material.as_learnt.texts or described)[
            :_PROBED_TEXTS
        ]

    def _once(self, key: tuple[Any, ...], compute: Callable[[], T]) -> T:
        if key not in self._done:
            self._done[key] = compute()
        return self._done[key]


@dataclass(frozen=True)
class _Student:
    learner: Learner
    candidate: Candidate
    folds: Sequence[Fold]

    @property
    def teachers(self) -> Sequence[str]:
        return self.candidate.teachers

    def lessons(self, fold: Fold) -> Sequence[Lesson]:
        return self.learner.lessons(self.candidate, [fold])[0]

    def logits(self, fold: Fold, texts: Sequence[str]) -> Floats:
        self.learner.fits(self.candidate, self.folds if fold in self.folds else [])
        return self.learner.voted(self.candidate, fold, texts)[0].logits

    def embeddings(self, texts: Sequence[str]) -> Floats:
        return self.learner.top_layer(self._reading).embeddings(texts)

    def linear_logits(self, fold: Fold, texts: Sequence[str]) -> Floats:
        return self.learner.linear(self.candidate, fold, self._reading).logits(
            self.embeddings(texts)
        )

    @property
    def _reading(self) -> TrainSettings:
        settings = self.candidate.settings
        if (name := settings.teaching_encoder) in (None, settings.encoder):
            return settings
        return settings.model_copy(update={"encoder": name, "k": 0, "statement": ""})
