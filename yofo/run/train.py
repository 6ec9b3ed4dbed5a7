"""From the splits to a model. Under the recipe auto, this also chooses between word and sentence."""

import torch

from yofo.data.seen import packed_keys
from yofo.data.tables import Splits, Table
from yofo.errors import UserError
from yofo.methods.auto import against_sentences, choose
from yofo.methods.settings import RecipeSettings, Task, TrainSettings
from yofo.run.params import Params
from yofo.run.resolve import resolve
from yofo.training.dataset import Dataset, aspects_to_learn
from yofo.training.fit import MAIN_JOB, Fitted, Plan, Runner, fit_each, prefixed, run_here
from yofo.training.supervision import marking_of


def train(
    splits: Splits, params: Params, run: Runner = run_here, device: torch.device | None = None
) -> Fitted:
    """`run` runs the training loop, in this process or on Ray."""
    tables, task = splits.tables, task_of(splits.tables["train"])
    params = resolve(params.given, task)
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
    model.origin.update(data=splits.summary["description"])
    model.origin.update(
        {k: v for k, v in splits.summary.items() if k in ("text_columns", "label_map")}
    )
    texts, marks = task.texts, tables["train"].column("marked")
    model.origin["learnt_keys"] = packed_keys([*texts, *tables["dev"].column("text")])
    model.origin["marked_keys"] = packed_keys(
        t for t, m in zip(texts, marks, strict=True) if m is not None
    )
    return Fitted(model, history)


def task_of(train: Table) -> Task:
    texts = train.column("text")
    return Task(texts, train.aspect.multi, marking_of(texts, train.marks()))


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
        if task.marking and not isinstance(settings, RecipeSettings):
            raise UserError(f"The {settings.title} learns from no marked examples. Use a recipe.")
    return candidates, reason
