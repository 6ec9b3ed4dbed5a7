"""From the splits to a model. Under the recipe auto, this also chooses between word and sentence."""

from functools import partial

import torch

from yofo.data.seen import packed_keys
from yofo.data.tables import Splits, Table
from yofo.devices import choose_device
from yofo.errors import UserError
from yofo.methods.auto import against_sentences, choose
from yofo.methods.settings import Task, TrainSettings
from yofo.methods.word.settings import WordSettings
from yofo.run.params import Params
from yofo.run.resolve import resolve
from yofo.runtime.text.words import word_count
from yofo.targets.decision import BALANCED, require_known_classes
from yofo.training.dataset import Dataset, aspects_to_learn
from yofo.training.few_labels.cached import Setup
from yofo.training.few_labels.curve import curve_on_dev
from yofo.training.few_labels.fit import fit_few
from yofo.training.few_labels.learner import Lessons
from yofo.training.fit import MAIN_JOB, Fitted, Plan, Runner, fit_each, prefixed, run_here
from yofo.training.job import Point
from yofo.training.supervision import marking_of

_MOST_STATIC_WORDS = 500_000  # more would add minutes to a run


def train(
    splits: Splits,
    params: Params,
    run: Runner = run_here,
    device: torch.device | None = None,
    with_curve: bool = False,
    progress: bool = True,
) -> Fitted:
    """`run` runs the training loop, in this process or on Ray. Few labels need no such loop.

    `with_curve` adds the accuracy with fewer labels, and with no layer, to the history.
    """
    params, tables = resolve(params.given, task := task_of(splits)), splits.tables
    main = tables["train"].aspect
    require_known_classes(params.train.decision, params.train.background, main.classes, main.multi)
    setup = Setup(params.seed, device or choose_device(params.device), progress)
    if splits.cross_validated:
        model, history = _from_few(splits, params, setup, with_curve)
    else:
        model, history = _from_many(tables, params, task, run, device)
        settings, aspects = model.method.settings, model.method.aspects[:1]
        if (
            with_curve
            and isinstance(settings, WordSettings)
            and settings.learns_from_few
            and not task.multi
        ):
            learnt, dev = (Dataset.of_table(tables[split], aspects) for split in ("train", "dev"))
            reached = model.origin["dev"]["balanced_accuracy"]
            history += curve_on_dev(learnt, dev, settings, reached, setup)
            history += (
                _without_layers(learnt, dev, params, setup) if model.method.config.layers else []
            )
    model.origin.update(data=splits.summary["description"])
    model.origin.update(
        {k: v for k, v in splits.summary.items() if k in ("text_columns", "label_map")}
    )
    texts, marks = tables["train"].column("text"), tables["train"].column("marked")
    model.origin["learnt_keys"] = packed_keys([*texts, *tables["dev"].column("text")])
    model.origin["marked_keys"] = packed_keys(
        t for t, m in zip(texts, marks, strict=True) if m is not None
    )
    if model.origin.get("taught"):
        model.origin["taught_keys"] = packed_keys(tables["unlabelled"].column("text"))
    return Fitted(model, history)


def _without_layers(learnt: Dataset, dev: Dataset, params: Params, setup: Setup) -> list[Point]:
    """The dev accuracy of a model with k = 0, for the report to say what that would cost."""
    if sum(map(word_count, learnt.texts)) > _MOST_STATIC_WORDS:
        return []
    changes = {"train.k": 0, "train.recipe": "word", "train.workers": 1, "train.decision": BALANCED}
    settings = resolve(
        params.given | changes, Task(learnt.texts, classes=len(learnt.columns[0].aspect.classes))
    ).train
    run = partial(run_here, device=setup.device, progress=setup.progress)
    (fitted,) = fit_each(
        {"k = 0": Plan(learnt, dev, settings)}, params.seed, run, setup.device
    ).values()
    return [
        {"step": 0, "static.balanced_accuracy": fitted.model.origin["dev"]["balanced_accuracy"]}
    ]


def _from_few(splits: Splits, params: Params, setup: Setup, with_curve: bool) -> Fitted:
    settings, table = params.train, splits.tables["train"]
    assert isinstance(settings, WordSettings)
    names = [(text, name) for name, own in splits.summary["class_examples"].items() for text in own]
    labelled = Dataset.of_table(table, aspects_to_learn(table, settings))
    lessons = Lessons(labelled, names, splits.tables["unlabelled"].column("text"))
    return fit_few(lessons, table.column("fold"), settings, setup, with_curve)


def _from_many(
    tables: dict[str, Table], params: Params, task: Task, run: Runner, device: torch.device | None
) -> Fitted:
    if unused := [k for k in ("top_share", "teacher") if getattr(params.train, k, None)]:
        raise UserError(f"train.{unused[0]} is for few labels, and there are many. Leave it out.")
    candidates, reason = suitable_candidates(params, task)
    jobs = {name: f"{MAIN_JOB}.{name}" if len(candidates) > 1 else MAIN_JOB for name in candidates}
    plans = {}
    for name, settings in candidates.items():
        settings.check(len(aspects := aspects_to_learn(tables["train"], settings)))
        parts = (Dataset.of_table(tables[split], aspects) for split in ("train", "dev"))
        plans[jobs[name]] = Plan(next(parts), next(parts), settings)
    by_job = fit_each(plans, params.seed, run, device)
    fitted, chosen = {name: by_job[job] for name, job in jobs.items()}, next(iter(candidates))
    if len(fitted) > 1:
        chosen, reason = choose(
            {n: f.model.origin["dev"]["balanced_accuracy"] for n, f in fitted.items()}
        )
    model, history = fitted.pop(chosen)
    history += [prefixed(f"{name}.", point) for name in fitted for point in fitted[name].history]
    model.origin.update({"choice": f"auto chose {chosen}: {reason}."} if reason else {})
    return Fitted(model, history)


def task_of(splits: Splits) -> Task:
    train = splits.tables["train"]
    texts = train.column("text")
    if not splits.cross_validated:
        return Task(
            texts,
            train.aspect.multi,
            marking_of(texts, train.marks()),
            classes=len(train.aspect.classes),
        )
    # With no labelled text, the others have to tell the language.
    others = splits.tables["unlabelled"].column("text") or [*train.aspect.classes]
    return Task(texts or others, False, marking_of(texts, train.marks()), few_labels=True)


def suitable_candidates(params: Params, task: Task) -> tuple[dict[str, TrainSettings], str]:
    """Those that are worth training, and why auto leaves sentence out, if it does."""
    candidates, reason = dict(params.candidates), ""
    # It is judged by its share as that was before being widened to hold a sentence.
    if len(candidates) > 1 and (
        reason := against_sentences(task, resolve(params.given).candidates["sentence"])
    ):
        del candidates["sentence"]
    for settings in candidates.values():
        if task.multi and not settings.learns_label_sets:
            raise UserError(f"The {settings.title} learns one label a text. Use the recipe word.")
        if task.marking and not settings.learns_from_marks:
            raise UserError(f"The {settings.title} learns from no marked examples. Use a recipe.")
    return candidates, reason
