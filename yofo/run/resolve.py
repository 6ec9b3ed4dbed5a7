"""Every value of a run, and where it comes from: the user, or else the preset, or else the recipe.

A recipe's values start from the defaults of its method. It fits some to the encoder, and to a
user's own texts.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from yofo.data.own.source import OWN_FILE
from yofo.encoder.hub import encoder_config
from yofo.encoder.language import encoder_for
from yofo.errors import UserError, suggest
from yofo.methods.effort import FAST
from yofo.methods.recipes import RECIPES
from yofo.methods.settings import Task, TrainSettings
from yofo.registry import train_schemas
from yofo.run.keys import SECTIONS, fields_by_key, in_section, require_known, validated
from yofo.run.params import Params
from yofo.run.presets import OWN_FILE_PRESET, PRESETS, Value, preset_values

USER, DEFAULT, FITTED = "set by you", "the default", "fitted to the data"
FITTED_IN_TRAINING = ("epochs", "sparsity", "rationale_unit", "gate_smoothing", "long_texts")
_BY_EFFORT = "the effort fast"
_SMALL_DEPTH = 6
_RETRAIN_CHARACTERS, _RETRAIN_ROWS = 4_000_000, 2000  # the classifiers get whichever is more
_MANY_ROWS, _FEWER_STEPS = 5000, {"epochs": 3, "batch_size": 32, "head_learning_rate": 3e-3}
Values = dict[str, Value]


def resolve(given: Mapping[str, Any], task: Task | None = None) -> Params:
    """`given` has what the user set, by keys such as train.epochs. A null in `train` sets nothing.

    `task` says what the training texts are like, once they are known.
    """
    require_known(given)
    user = {
        key: value if isinstance(value, Value) else Value(value, USER)
        for key, value in given.items()
        if value is not None or not key.startswith("train.")
    }
    preset = _preset(_plain(user))
    method, recipe = _method_and_recipe(_plain(user), _plain(preset_values(preset, None, None)))
    chosen = preset_values(preset, recipe, _plain(user).get("train.encoder")) | user
    has_file = _plain(chosen).get("prepare.source") == OWN_FILE
    if task and has_file:
        chosen = _fitted_encoders(task, _plain(chosen)) | chosen
    chosen |= _without_layers(_plain(chosen))
    recipes: list[Any] = RECIPES[recipe].candidates if recipe else []
    trained = {
        name or method: _train(name, method, chosen, task if has_file else None)
        for name in recipes or [recipe]
    }
    candidates = {name: settings for name, (settings, _) in trained.items()}
    train = _agreed([values for _, values in trained.values()])
    if recipes:
        train["train.recipe"], train["train.method"] = (
            Value(name, chosen.get("train.recipe", Value(name, USER)).origin)
            for name in (recipe, method)
        )
    if has_file and not task:
        waiting = {f"train.{name}" for name in FITTED_IN_TRAINING} - chosen.keys()
        train |= dict.fromkeys(waiting & train.keys(), Value(None, FITTED))
    nested = {name: in_section(name, _plain(chosen)) for name in SECTIONS if name != "train"}
    params = validated(Params, nested | {k: v for k, v in _plain(chosen).items() if "." not in k})
    values = _with_origins("", params.model_dump(include={"preset", "seed"}), chosen)
    for name in SECTIONS:
        dumped = {} if name == "train" else dict(params)[name].model_dump()
        values |= train if name == "train" else _with_origins(f"{name}.", dumped, chosen)
    notes = _notes(_plain(user), train, list(candidates.values()))
    return params.model_copy(
        update={"candidates": candidates, "given": dict(given), "values": values, "notes": notes}
    )


def with_preset(given: Mapping[str, Any]) -> dict[str, Any]:
    """A new run that names neither a preset nor a file is of the synthetic reviews."""
    return {
        **given,
        "preset": given.get("preset") or (None if given.get("prepare.file") else "demo"),
    }


def train_settings(**given: Any) -> TrainSettings:
    """The `train` section alone, from some of its keys."""
    return resolve({f"train.{key}": value for key, value in given.items()}).train


def _plain(values: Values) -> dict[str, Any]:
    return {key: one.value for key, one in values.items()}


def _preset(user: dict[str, Any]) -> str | None:
    if (name := user.get("preset")) and name not in PRESETS:
        raise UserError(f"There is no preset {name!r}. {suggest(str(name), PRESETS)}")
    return name or (OWN_FILE_PRESET if user.get("prepare.file") else None)


def _method_and_recipe(user: dict[str, Any], preset: dict[str, Any]) -> tuple[str, str | None]:
    """`train.method` chooses the method. A recipe names one, and holds only for that one."""
    recipe = str((preset | user).get("train.recipe", next(iter(RECIPES))))
    if recipe not in RECIPES:
        raise UserError(f"There is no recipe {recipe!r}. {suggest(recipe, RECIPES)}")
    method = str(user.get("train.method", RECIPES[recipe].method))
    fitting = [name for name in (recipe, *RECIPES) if RECIPES[name].method == method]
    if not fitting and method not in train_schemas():
        fix = "Give it to train.recipe." if method in RECIPES else suggest(method, train_schemas())
        raise UserError(f"There is no method {method!r}. {fix}")
    return method, next(iter(fitting), None)


def _without_layers(chosen: dict[str, Any]) -> Values:
    if chosen.get("train.effort") != FAST:
        return {}
    for key in (key for key in ("train.k", "train.top_share") if chosen.get(key)):
        raise UserError(f"The effort fast runs no layer, and {key} needs some. Leave one out.")
    return {"train.k": Value(0, _BY_EFFORT)}


def _fitted_encoders(task: Task, chosen: dict[str, Any]) -> Values:
    by_language = Value(encoder_for(task.texts), f"{FITTED}: it suits their language")
    values = {"train.encoder": by_language, "retrain.encoder": by_language}
    if task.has_query:
        for_pairs = encoder_for(task.texts, for_pairs=True)
        values["train.encoder"] = Value(for_pairs, f"{FITTED}: it has learnt to read pairs")
    # The classifiers of `retrain` run on the project's own layers alone.
    if (encoder := chosen.get("train.encoder")) and not encoder_config(str(encoder)).stock:
        values["retrain.encoder"] = Value(encoder, "train.encoder")
    rows = max(_RETRAIN_ROWS, _RETRAIN_CHARACTERS * len(task.texts) // sum(map(len, task.texts)))
    if rows < len(task.texts):
        values["retrain.max_rows"] = Value(rows, f"{FITTED}: more would take longer than the model")
    if min(rows, len(task.texts)) >= _MANY_ROWS:
        enough = f"{FITTED}: with so many rows, fewer steps are as good"
        values |= {f"retrain.{name}": Value(v, enough) for name, v in _FEWER_STEPS.items()}
    return values


def _train(
    recipe: str | None, method: str, chosen: Values, task: Task | None
) -> tuple[TrainSettings, Values]:
    """The settings of one method, and their origins. The keys of other methods are left out."""
    values, origin = Values(), USER
    if recipe:
        declared, origin = RECIPES[recipe], f"the recipe {recipe}"
        deep = declared.deep if declared.deep and _is_deep(chosen.get("train.encoder")) else {}
        of_recipe = declared.defining | declared.tuned | deep
        values, method = (
            {f"train.{k}": Value(v, origin) for k, v in of_recipe.items()},
            declared.method,
        )
    values |= chosen | {
        "train.method": Value(method, USER if "train.method" in chosen else origin),
        "train.recipe": Value(recipe, chosen.get("train.recipe", Value(None, DEFAULT)).origin),
    }
    schema = train_schemas()[method]
    if "effort" not in schema.model_fields:
        values = {key: one for key, one in values.items() if one.origin != _BY_EFFORT}

    def settings() -> TrainSettings:
        section = in_section("train", _plain(values))
        return validated(
            schema, {k: section[k] for k in section.keys() & schema.model_fields}, "train"
        )

    for name, (value, reason) in settings().fitted_to(task).items() if task else ():
        if (key := f"train.{name}") not in chosen:
            values[key] = Value(value, f"{FITTED}: {reason}")
    return (final := settings()), _with_origins("train.", final.model_dump(), values)


def _is_deep(encoder: Value | None) -> bool:
    with suppress(UserError):  # `check_fit` reports an encoder that cannot be read
        return encoder is not None and encoder_config(str(encoder.value)).layers > _SMALL_DEPTH
    return False


def _with_origins(prefix: str, dumped: dict[str, Any], values: Values) -> Values:
    return {
        prefix + name: values.get(prefix + name, Value(None, DEFAULT))._replace(value=value)
        for name, value in dumped.items()
    }


def _agreed(candidates: list[Values]) -> Values:
    """Under auto, a key has a value only where all candidates that read it have the same."""
    agreed = Values()
    for key, one in (pair for values in candidates for pair in values.items()):
        if agreed.setdefault(key, one).value != one.value:
            agreed[key] = Value(None, "each candidate's recipe")
    return agreed


def _notes(user: dict[str, Any], train: Values, candidates: list[TrainSettings]) -> list[str]:
    title, fields = " or the ".join(one.title for one in candidates), fields_by_key()
    notes = [
        f"{key} has no effect with the {title}."
        for key, value in user.items()
        if key.startswith("train.")
        and value != fields[key].default
        and (key not in train or (key == "train.recipe" and value != train[key].value))
    ]
    return notes + [
        f"train.{key} is {dict(one)[key]}, and the recipe {one.recipe} is defined by "
        f"{'null' if value is None else value}. So this run's recipe is called custom."
        for one in candidates
        for key, value in one.departures().items()
    ]
