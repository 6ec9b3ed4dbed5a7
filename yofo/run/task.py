"""What the training texts are like, and the recipes that suit them."""

from yofo.data.tables import Splits
from yofo.errors import UserError
from yofo.methods.effort import FAST
from yofo.methods.settings import Task, TrainSettings
from yofo.run.params import Params
from yofo.run.resolve import resolve
from yofo.training.supervision import marking_of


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
    recipes, reason = dict(params.candidates), ""
    # A recipe is judged by its values as they were before they were fitted to the texts.
    for name, unfitted in [*resolve(params.given).candidates.items()][1:]:
        if unsuited := unfitted.unsuited_to(task):
            del recipes[name]
            reason = reason or unsuited
    if params.train.effort_level == FAST:
        recipes = {name: one for name, one in recipes.items() if one.effort_level == FAST}
    for settings in recipes.values():
        if task.target.kind not in settings.kinds:
            raise UserError(f"The {settings.title} learns one label a text. Use the recipe word.")
        if task.marking and not settings.learns_from_marks:
            raise UserError(f"The {settings.title} learns from no marked examples. Use a recipe.")
    return list(recipes.values()), reason * (len(recipes) == 1)
