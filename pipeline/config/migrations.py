"""The one place that knows the older formats of a workspace. Its files are left as they are."""

from pathlib import Path
from typing import Any

from pipeline.workspace import paths
from pipeline.workspace.links import find_input
from yofo.data.corpus import InputFile
from yofo.data.files.reader import open_sheet
from yofo.data.own.labels import BLANKS, RANGE, Mapping, value_key
from yofo.data.own.mapping import mapping_of, value_counts
from yofo.data.own.rows import RowReader
from yofo.methods.recipes import RECIPES
from yofo.registry import train_schemas
from yofo.run.keys import fields_by_key, in_section, validated
from yofo.run.presets import OWN_FILE_PRESET, preset_values
from yofo.settings import LabelSettings, PrepareSettings


def migrated(given: dict[str, Any], version: int, workspace: Path) -> dict[str, Any]:
    """The keys of a params.yaml of that format, as they would be written today."""
    given = dict(given)
    if version < 2 and given.get("publish.log_texts"):
        given["publish.log_texts"] = None  # `yofo init` wrote true unasked
    if version < 3:
        given.pop("prepare.first_sentence_view", None)
        if given.get("prepare.source") != "file":
            given.pop("prepare.file", None)  # it was not read
        elif isinstance(given.get("prepare.labels"), list):
            # A key that was left out had its default, and not the value of a preset.
            fields = fields_by_key()
            preset = preset_values(OWN_FILE_PRESET, "auto", None)
            given = {key: fields[key].default for key in preset} | given
            given["prepare.labels"] = _labels(in_section("prepare", given), workspace)
        given |= _method(given)
    return given


def _method(given: dict[str, Any]) -> dict[str, Any]:
    """The method yofo stood for any recipe's, and sentences in their own context for `sentence`."""
    name = given.get("train.recipe") or "stable"
    if given.get("train.method") not in (None, "yofo") or name not in RECIPES:
        return {}
    recipe = RECIPES[name]
    values = {f"train.{key}": value for key, value in (recipe.defining | recipe.tuned).items()}
    values |= {key: value for key, value in given.items() if value is not None}
    by_sentence = values.get("train.unit") == values.get("train.context") == "sentence"
    if name in ("word", "auto") or by_sentence == (name == "sentence"):
        return {"train.method": None, "train.recipe": name}
    method = "sentence" if by_sentence else "yofo"
    fields = train_schemas()[method].model_fields
    defaults = {f"train.{key}": field.default for key, field in fields.items()}
    return defaults | values | {"train.method": method, "train.recipe": None}


def _labels(prepare: dict[str, Any], workspace: Path) -> list[Any]:
    """A column without `verbatim: true` had its classes in lower case. Its map now says so."""
    old = [label if isinstance(label, dict) else {} for label in prepare["labels"]]
    labels = [{key: value for key, value in one.items() if key != "verbatim"} for one in old]
    settings = validated(PrepareSettings, prepare | {"labels": labels}, "prepare")
    path = find_input(workspace, InputFile(str(settings.file)))
    if not path or all(one.get("verbatim") for one in old):
        return labels
    header = [*settings.text, *(one.column for one in settings.labels)] if settings.header else None
    with open_sheet(path, header, settings.encoding) as sheet:
        counts = RowReader(sheet, settings).label_counts()
    for before, label, column in zip(old, labels, settings.labels, strict=True):
        if not before.get("verbatim"):
            label["map"] = _in_lower_case(column, counts[column.column])
    return labels


def _in_lower_case(label: LabelSettings, counts: Any) -> Mapping:
    mapping = mapping_of(label, counts := value_counts(label, counts))
    if any(map(RANGE.fullmatch, mapping)):
        return mapping
    named = {value_key(value, by_number=True): name for value, name in mapping.items()}
    keys = {value: value_key(value, by_number=True) for value in sorted(counts)}
    return mapping | {value: named.get(k, k) for value, k in keys.items() if k not in BLANKS}


def held_out_path(version: int) -> Path:
    """DVC insists on the outputs that a graph names, so under format 3 the table takes the folds' place."""
    return paths.ARTIFACTS / "folds.safetensors" if version == 3 else paths.HELD_OUT
