"""What the training texts are like, and the recipes that suit them."""

from yofo.data.tables import Splits
from yofo.errors import UserError
from yofo.methods.effort import FAST
from yofo.methods.settings import Task, TrainSettings
from yofo.run.params import Params
from yofo.run.resolve import resolve
from yofo.targets import Score
from yofo.training.supervision import marking_of
from yofo.zero_shot.names import OFF


def task_of(splits: Splits) -> Task:
    train = splits.tables["train"]
    texts = train.column("text")
    # With no labelled text, the others have to tell the language.
    return Task(
        texts or splits.unlabelled or train.aspect.classes,
        train.target,
        marking_of(texts, train.marks()),
    )


def suitable_recipes(params: Params, task: Task) -> tuple[list[TrainSettings], str]:
    """Those that are worth training, and why auto leaves the others out, if it does."""
    _require_fit_flags(params, task)
    recipes, reason = dict(params.candidates), ""
    # A recipe is judged by its values as they were before they were fitted to the texts.
    for name, unfitted in [*resolve(params.given).candidates.items()][1:]:
        if unsuited := _beyond(unfitted, task) or unfitted.unsuited_to(task):
            del recipes[name]
            reason = reason or unsuited
    if params.train.effort_level == FAST:
        recipes = {name: one for name, one in recipes.items() if one.effort_level == FAST}
    for settings in recipes.values():
        if beyond := _beyond(settings, task):
            raise UserError(
                f"The {settings.title} learns one label a text, and here {beyond}. Use the recipe word."
            )
        if task.marking and not settings.learns_from_marks:
            raise UserError(f"The {settings.title} learns from no marked examples. Use a recipe.")
    return list(recipes.values()), reason * (len(recipes) == 1)


def _beyond(settings: TrainSettings, task: Task) -> str:
    """What the task has that the method cannot learn."""
    if task.target.kind not in settings.kinds:
        return task.target.peculiarity
    return "each text has a query" * (task.has_query and not settings.takes_queries)


def _require_fit_flags(params: Params, task: Task) -> None:
    prepare, train = params.prepare, params.train
    if dict(train).get("reads_query", task.has_query) != task.has_query:
        raise UserError("train.reads_query follows from the data. Leave it out, and use --query.")
    asked = {"--class": prepare.classes, "--teacher": train.teacher_name not in (None, OFF)}
    if task.target.kind == Score.kind:
        asked |= {"--unlabelled": prepare.unlabelled_file, "--marked": prepare.marked_file}
    elif not task.has_query:
        return
    for flag in (flag for flag, value in asked.items() if value):
        what = "a query" if task.has_query else "a score"
        raise UserError(f"{flag} does not work with {what}. Leave it out.")
