"""Each method under its name, and the way from the flat `train` keys to one method's settings."""

from contextlib import suppress
from typing import Any

from yofo.encoder.hub import encoder_config
from yofo.errors import UserError, suggest
from yofo.methods.auto import AutoSettings
from yofo.methods.plain import Plain
from yofo.methods.protocol import Method
from yofo.methods.recipes import RECIPES, SMALL_DEPTH, Recipe
from yofo.methods.sentence.model import Sentence
from yofo.methods.sentence.teacher import Teacher
from yofo.methods.settings import FitSettings, RecipeSettings, TrainSettings
from yofo.methods.two_phase.dr import DR
from yofo.methods.two_phase.mcd import MCD
from yofo.methods.two_phase.mgr import MGR
from yofo.methods.two_phase.rnp import RNP
from yofo.methods.word.model import Word
from yofo.methods.yofo.model import Yofo

METHODS: dict[str, type[Method]] = {
    "yofo": Yofo,
    "word": Word,
    "sentence": Sentence,
    "sentence_teacher": Teacher,
    "plain": Plain,
    "rnp": RNP,
    "dr": DR,
    "mgr": MGR,
    "mcd": MCD,
}

_BY_RECIPE = "yofo"  # as train.method, it leaves the choice to train.recipe


def method_name(settings: FitSettings) -> str:
    """The name of the method that these settings are for."""
    fitting = [name for name, kind in METHODS.items() if isinstance(settings, kind.Settings)]
    return named if (named := getattr(settings, "method", "")) in fitting else fitting[0]


def train_fields() -> dict[str, Any]:
    """Every `train` key of any method, with its pydantic field."""
    return {key: f for kind in _rationalizers().values() for key, f in kind.model_fields.items()}


def recipe_of(given: dict[str, Any]) -> str | None:
    """The recipe that these `train` keys follow. A baseline has none."""
    if (given.get("method") or _BY_RECIPE) != _BY_RECIPE:
        return None
    return str(given.get("recipe") or RecipeSettings.model_fields["recipe"].default)


def train_settings(**given: Any) -> TrainSettings:
    """The settings of the method that `given` chooses. A null takes the recipe's or method's value."""
    given = {key: value for key, value in given.items() if value is not None}
    kinds, recipe = _rationalizers(), recipe_of(given)
    if recipe is None:
        names = [name for name, kind in kinds.items() if not issubclass(kind, RecipeSettings)]
        if (name := str(given["method"])) not in names:
            raise ValueError(f"there is no method {name!r}. {suggest(name, [_BY_RECIPE, *names])}")
        settings = _validated(kinds[name], given)
    elif recipe not in RECIPES:
        raise ValueError(f"there is no recipe {recipe!r}. {suggest(recipe, RECIPES)}")
    elif recipe == "auto":
        word, sentence = (
            _validated(kinds[name], RECIPES[name].values | given | {"recipe": name})
            for name in ("word", "sentence")
        )
        settings = AutoSettings.of(word, sentence, given)
    else:
        values = _values_for(RECIPES[recipe], given.get("encoder")) | given
        by_sentence = values.get("unit") == values.get("context") == "sentence"
        name = "word" if recipe == "word" else "sentence" if by_sentence else "yofo"
        settings = _validated(kinds[name], values)
    unread = {k: f for k, f in train_fields().items() if k not in type(settings).model_fields}
    settings._ignored = tuple(k for k, v in given.items() if k in unread and v != unread[k].default)
    return settings


def _values_for(recipe: Recipe, encoder: object) -> dict[str, object]:
    """An encoder that cannot be read is reported by the settings' check, before any training."""
    with suppress(UserError):
        if recipe.deep and encoder and encoder_config(str(encoder)).layers > SMALL_DEPTH:
            return recipe.values | recipe.deep
    return recipe.values


def _validated(kind: type[TrainSettings], values: dict[str, Any]) -> TrainSettings:
    """Other methods' keys are left out. A key that no method has stays, and is refused."""
    unread = train_fields().keys() - kind.model_fields.keys()
    return kind.model_validate({key: value for key, value in values.items() if key not in unread})


def _rationalizers() -> dict[str, type[TrainSettings]]:
    kinds = {name: method.Settings for name, method in METHODS.items()}
    return {
        name: kind
        for name, kind in kinds.items()
        if issubclass(kind, TrainSettings) and kind.in_params
    }
