"""From a user's file and flags to settings: what `yofo inspect` and `yofo init --data` share."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pipeline.config.own_preset import MULTILINGUAL_ENCODER, encoder_for, own_preset
from pipeline.config.params_file import as_params, choose
from pipeline.config.presets import OWN_DATA_PRESET, Choice, Preset
from yofo.data.files.reader import open_sheet
from yofo.data.files.sheet import Sheet, listed
from yofo.data.own.columns import label_column, require_accepted, split_column, text_columns
from yofo.data.own.labels import Kind, value_key
from yofo.data.own.mapping import infer_mapping
from yofo.data.own.overview import overview, rare_class_warnings
from yofo.data.own.source import RowReader, read_own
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
    encoding: str | None = None
    no_header: bool = False
    where: Sequence[str] = ()
    split: str | None = None

    @classmethod
    def of(cls, data: Path | None, **flags: Any) -> Self | None:
        """A flag that was not given is None."""
        given = {name: value for name, value in flags.items() if value}
        if data is None and given:
            flag = next(iter(given)).replace("_", "-")
            raise UserError(f"--{flag} is about your own file. Add --data FILE.")
        return None if data is None else cls(data, **given)

    @property
    def header(self) -> list[str] | None:
        return None if self.no_header else [*self.text, *self.label]


@dataclass(frozen=True)
class Intake:
    chosen: Preset
    files: dict[str, Path]  # what to copy into data/, by its name there
    texts: list[list[str]]  # of each split


def inspect(request: Request | None) -> None:
    assert request is not None
    with open_sheet(request.data, request.header, request.encoding) as sheet:
        settings = PrepareSettings(file=sheet.name, **_prepare_keys(sheet, request))
        sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
        print(overview(sheet, read_own(sheet, request.test, settings), settings))


@contextmanager
def take_in(request: Request, recipe: str | None, assignments: Sequence[str]) -> Iterator[Intake]:
    """Reads the data as `prepare` will, so that whatever is wrong with it is said now."""
    with ExitStack() as stack:
        sheet = stack.enter_context(open_sheet(request.data, request.header, request.encoding))
        header = None if request.no_header else [*request.text, *filter(None, [request.gold])]
        test = request.test and stack.enter_context(open_sheet(request.test, header)).path
        name = _name_in_workspace(sheet.path, taken="")
        test_name = _name_in_workspace(test, taken=name) if test else None
        found = _prepare_keys(sheet, request) | {"file": name, "test_file": test_name}
        preset = OWN_DATA_PRESET | {f"prepare.{key}": Choice(value) for key, value in found.items()}
        params = as_params(choose(preset, recipe, assignments))
        corpus = read_own(sheet, test, params.prepare)
        log.info(overview(sheet, corpus, params.prepare))
        splits, summary = make_splits(corpus, params.prepare, params.seed)
        log.info("splits    %s", ", ".join(f"{split} {len(splits[split]):,}" for split in splits))
        texts = [[row.text for row in rows] for rows in splits.values()]
        preset |= encoder_for(texts[0])
        if (
            params := as_params(choose(preset, recipe, assignments))
        ).train.encoder == MULTILINGUAL_ENCODER:
            log.info("encoder   %s, for texts that are not English", MULTILINGUAL_ENCODER)
        advice = rare_class_warnings(summary["splits"]["train"]["classes"])
        if params.prepare.labels[1:] and not params.train.other_columns([params.prepare.aspect]):
            advice.append("Only the first label is learnt. For several, use the recipe auto.")
        for warning in advice:
            log.warning("Warning: %s", warning)
        chosen = choose(preset | own_preset(texts[0], params), recipe, assignments)
        yield Intake(chosen, {name: sheet.path} | ({str(test_name): test} if test else {}), texts)


def _prepare_keys(sheet: Sheet, request: Request) -> dict[str, Any]:
    if bare := [pair for pair in (*request.where, *request.map) if "=" not in pair]:
        raise UserError(f"{bare[0]} has no =. Write it as in --map 3=mixed or --where lang=en.")
    where: dict[str, list[str]] = {}
    for column, _, value in (pair.partition("=") for pair in request.where):
        where.setdefault(sheet.column(column, "--where"), []).append(value.strip())
    pairs = (pair.rpartition("=") for pair in request.map)
    changes = {value.strip(): name.strip() or None for value, _, name in pairs}
    split = request.split or split_column(sheet)
    if request.gold and not (request.test or split):
        raise UserError("--gold names a column of the test rows. Add --test FILE or --split COL.")
    taken = [*request.label, *filter(None, [request.group, split, request.gold])]
    texts = text_columns(sheet, request.text, taken)
    names = request.label or [label_column(sheet, [*texts, *taken, *where])]
    require_accepted(sheet, [*names, *where])
    labels: list[Any] = [{"column": name, "verbatim": True} for name in names]
    keys: dict[str, Any] = {"aspect": names[0], "text": texts, "labels": labels, "where": where}
    keys |= {"group": request.group, "gold": request.gold, "split": split, "min_class_rows": 2}
    encoding = None if request.data.is_dir() else request.encoding  # a folder is saved as UTF-8
    keys |= {"header": not request.no_header, "encoding": encoding}
    counts = RowReader(sheet, PrepareSettings(**keys)).label_counts()
    known = {value_key(value, by_number=True) for value in counts[names[0]]}
    if unknown := [key for key in changes if ".." not in key and value_key(key, True) not in known]:
        fix = f"Name one of {listed(counts[names[0]])}, or a range such as 4..5."
        raise UserError(f"--map names the value {unknown[0]!r}, which {names[0]!r} lacks. {fix}")
    for name, label in zip(names, labels, strict=True):
        kind, main = request.label_kind, name == names[0]
        label["map"] = infer_mapping(name, counts[name], kind, changes if main else {}, main)
    return keys


def _name_in_workspace(path: Path, taken: str) -> str:
    name = re.sub(r"[\x00-\x1f\\:\ud800-\udfff]", "_", path.name)
    # DVC passes over some names, and the folder has a note of its own.
    while name.casefold() in (taken.casefold(), "readme.txt") or name.startswith("."):
        name = f"_{name}"
    return name
