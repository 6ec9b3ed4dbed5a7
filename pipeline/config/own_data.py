"""From a user's file and flags to settings: what `yofo inspect` and `yofo init --data` share."""

import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pipeline.config.own_preset import language_advice, own_preset
from pipeline.config.params_file import as_params, choose
from pipeline.config.presets import OWN_DATA_PRESET, Choice, Preset
from yofo.data.corpus import Corpus
from yofo.data.files.reader import STANDARD_INPUT, is_hub_name, open_sheet
from yofo.data.files.sheet import Sheet
from yofo.data.own.columns import label_column, label_settings, text_columns
from yofo.data.own.labels import Kind, Mapping
from yofo.data.own.overview import overview, rare_class_warnings
from yofo.data.own.source import expected_columns, read_own
from yofo.data.splits import make_splits
from yofo.errors import UserError, log
from yofo.settings import PrepareSettings


@dataclass(frozen=True)
class Request:
    """The command line's flags, by their names."""

    data: Path
    text: Sequence[str] = ()
    label: Sequence[str] = ()
    map: Sequence[str] = ()
    label_kind: Kind | None = None
    group: str | None = None
    test: Path | None = None
    gold: str | None = None

    @classmethod
    def of(cls, data: Path | None, **flags: Any) -> Self | None:
        """A flag that was not given is None."""
        given = {name: value for name, value in flags.items() if value}
        if "gold" in given and "test" not in given:
            raise UserError("--gold names a column of the test file. Add --test FILE.")
        if data is None and given:
            flag = next(iter(given)).replace("_", "-")
            raise UserError(f"--{flag} is about your own file. Add --data FILE.")
        return None if data is None else cls(data, **given)


@dataclass(frozen=True)
class Intake:
    chosen: Preset
    files: dict[str, Path]  # what to copy into data/, by its name there
    texts: list[list[str]]  # of each split


def inspect(request: Request | None) -> None:
    assert request is not None
    with open_sheet(request.data, [*request.text, *request.label]) as sheet:
        found = _columns(
            sheet, request, request.data.name, request.test.name if request.test else None
        )
        settings = PrepareSettings.model_validate(found)
        sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
        print(overview(sheet, read_own(sheet, request.test, settings), settings))


@contextmanager
def take_in(request: Request, recipe: str | None, assignments: Sequence[str]) -> Iterator[Intake]:
    """Reads the data as `prepare` will, so that whatever is wrong with it is said now."""
    with tempfile.TemporaryDirectory(prefix="yofo-") as spare:
        data = _as_file(request.data, Path(spare, "data"))
        test = request.test and _as_file(request.test, Path(spare, "test"))
        name = _name_in_workspace(data, taken="")
        test_name = _name_in_workspace(test, taken=name) if test else None
        with open_sheet(data, [*request.text, *request.label]) as sheet:
            found = _columns(sheet, request, name, test_name)
        preset = OWN_DATA_PRESET | {f"prepare.{key}": Choice(value) for key, value in found.items()}
        params = as_params(choose(preset, recipe, assignments))
        corpus = _read_aloud(data, test, params.prepare)
        splits, summary = make_splits(corpus, params.prepare, params.seed)
        sizes = ", ".join(f"{split} {len(rows):,}" for split, rows in splits.items())
        log.info("splits    %s", sizes)
        texts = [[row.text for row in rows] for rows in splits.values()]
        advice = rare_class_warnings(summary["splits"]["train"]["classes"])
        if params.prepare.labels[1:] and not params.train.other_columns([params.prepare.aspect]):
            advice.append("Only the first label is learnt. For several, use the recipe sentence.")
        for warning in advice + language_advice(texts[0], params.train.encoder):
            log.warning("Warning: %s", warning)
        chosen = choose(preset | own_preset(texts[0], params), recipe, assignments)
        files = {name: data} | ({test_name: test} if test and test_name else {})
        yield Intake(chosen, files, texts)


def _read_aloud(data: Path, test: Path | None, settings: PrepareSettings) -> Corpus:
    with open_sheet(data, expected_columns(settings)) as sheet:
        corpus = read_own(sheet, test, settings)
        log.info(overview(sheet, corpus, settings))
    return corpus


def _columns(sheet: Sheet, request: Request, file: str, test_file: str | None) -> dict[str, object]:
    """The keys of the `prepare` section."""
    group = [sheet.column(request.group, "--group")] if request.group else []
    texts = text_columns(sheet, request.text, [*request.label, *group])
    names = request.label or [label_column(sheet, [*texts, *group])]
    labels = label_settings(sheet, texts, names, request.label_kind, _changes(request.map))
    return {
        "aspect": names[0],
        "file": file,
        "text": texts,
        "labels": [label.model_dump() for label in labels],
        "group": request.group,
        "test_file": test_file,
        "gold": request.gold,
    }


def _changes(pairs: Sequence[str]) -> Mapping:
    changes: Mapping = {}
    for pair in pairs:
        value, equals, name = pair.rpartition("=")
        if not equals:
            raise UserError(f"--map {pair} names no class. Write it as in --map 3=mixed.")
        changes[value.strip()] = name.strip() or None
    return changes


def _as_file(source: Path, folder: Path) -> Path:
    """A folder or a hub data set becomes one Parquet file, so that no stage downloads anything."""
    if source.is_dir() or is_hub_name(source):
        from yofo.data.files.columnar import hub_dataset, save_as_parquet, saved_dataset

        dataset = saved_dataset(source) if source.is_dir() else hub_dataset(source.as_posix())
        if isinstance(dataset, dict) and len(dataset) > 1:
            log.info("The splits %s of %s are pooled, and cut anew.", ", ".join(dataset), source)
        path = folder / f"{source.resolve().name}.parquet"
        save_as_parquet(dataset, str(source), path)
        return path
    if source == STANDARD_INPUT or (source.exists() and not source.is_file()):
        raise UserError(f"{source} is a pipe, and a workspace keeps a file. Save the data first.")
    return source


def _name_in_workspace(path: Path, taken: str) -> str:
    name = re.sub(r"[\x00-\x1f\\:\ud800-\udfff]", "_", path.name)
    # DVC passes over some names, and the folder has a note of its own.
    while name.casefold() in (taken.casefold(), "readme.txt") or name.startswith("."):
        name = f"_{name}"
    return name
