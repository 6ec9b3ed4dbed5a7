"""Writing a new workspace, whose params.yaml says what each key means and where its value is from."""

import json
import re
from itertools import groupby
from pathlib import Path

from pipeline.config.params import parse_yaml
from pipeline.workspace.create import create_workspace
from pipeline.workspace.links import link_code, link_inputs
from yofo.data.corpus import InputFile
from yofo.data.own.source import OWN_FILE
from yofo.methods.recipes import RECIPES
from yofo.run.intake import Intake
from yofo.run.keys import fields_by_key
from yofo.run.params import Params
from yofo.run.presets import keys_by_recipe
from yofo.run.resolve import DEFAULT, FITTED, FITTED_IN_TRAINING, USER

# What a workspace on a user's own file shows, beside the keys that they have set.
_FOR_OWN_FILE = {
    "": "seed",
    "prepare": "file aspect text labels classes where split group max_rows "
    "test_file marked_file more_files unlabelled_file",
    "train": "recipe effort encoder sparsity epochs k decision background "
    "ignore teacher workers device",
    "extract": "skip_train",
    "retrain": "encoder max_rows skip",
    "evaluate": "examples",
    "publish": "experiment run_name tags log_texts register_as alias",
}
_HEADER = """\
# After an edit, `dvc repro` reruns what it affects. A null under train, or a key that is not here,
# takes the value of the preset or else of the recipe. `yofo init --dry-run` lists every key."""
_PLAIN_STRING = re.compile(r"[A-Za-z][\w./-]*")
_NOT_FOR_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\ud800-\udfff]")
_COMMENT_COLUMN = 34


def new_workspace(folder: Path, intake: Intake) -> list[InputFile]:
    """Returns the input files that could not be found."""
    create_workspace(folder, render(intake.params), intake.files)
    link_code(folder)
    return link_inputs(folder, intake.params.prepare)


def render(params: Params) -> str:
    """A value that depends on the recipe is written as null, so that it follows a change of recipe."""
    fields, lines, is_own = fields_by_key(), [_HEADER], params.prepare.source == OWN_FILE
    by_recipe = {"method", *FITTED_IN_TRAINING * is_own}
    by_recipe.update(*(recipe.defining | recipe.tuned for recipe in RECIPES.values()))
    open_keys = keys_by_recipe(params.preset) | {f"train.{name}" for name in by_recipe}
    for section, keys in groupby(params.values, lambda key: key.rpartition(".")[0]):
        lines += ["", f"{section}:"] if section else []
        for key in sorted(keys, key=lambda key: key not in ("train.recipe", "train.method")):
            (value, origin), name = params.values[key], key.rpartition(".")[2]
            is_set = origin == USER or (key in params.given and value != fields[key].default)
            is_set |= section == "retrain" and origin.startswith(FITTED)
            if is_own and not is_set and name not in _FOR_OWN_FILE[section].split():
                continue
            note = "" if origin in (USER, DEFAULT) else f" [{origin}]"
            if key in open_keys and origin != USER and value is not None:
                value, note = None, f" [{as_yaml(value)}; {origin}]"
            assignment = f"{'  ' if section else ''}{name}: {as_yaml(value)}"
            lines.append(f"{assignment:<{_COMMENT_COLUMN - 2}}  # {fields[key].description}{note}")
    return "\n".join(lines) + "\n"


def listing(params: Params) -> str:
    return "\n".join(
        f"{f'{key}: {as_yaml(value)}':<{_COMMENT_COLUMN + 8}}  # {origin}"
        for key, (value, origin) in params.values.items()
    )


def as_yaml(value: object) -> str:
    if isinstance(value, str) and _PLAIN_STRING.fullmatch(value) and parse_yaml(value) == value:
        return value
    # With a dot, 3e-05 is a number to YAML 1.1 parsers too.
    written = json.dumps(value, ensure_ascii=False, default=str)
    written = _NOT_FOR_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", written)
    return re.sub(r"^(\d)e", r"\1.0e", written)
