"""From a user's file and flags to settings: what `yofo inspect` and `yofo init --data` share."""

import re
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pipeline.config.own_preset import own_preset
from pipeline.config.params_file import as_params, choose
from pipeline.config.presets import OWN_DATA_PRESET, Choice, Preset
from yofo.data.files.reader import open_sheet
from yofo.data.files.sheet import Sheet, listed
from yofo.data.own.columns import label_column, require_accepted, split_column, text_columns
from yofo.data.own.labels import Kind, parse_map, value_key
from yofo.data.own.mapping import holds_sets, infer_mapping
from yofo.data.own.overview import overview, rare_class_warnings
from yofo.data.own.sets import member_counts
from yofo.data.own.source import RowReader, read_own
from yofo.data.splits import make_splits
from yofo.encoder.language import SMALL_ENCODER, encoder_for
from yofo.errors import UserError, log
from yofo.methods.settings import Task
from yofo.settings import PrepareSettings
from yofo.text.words import spans_to_flags
from yofo.training.marked import marking_of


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
    marked: Path | None = None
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
    task: Task
    texts: list[list[str]]  # of each split


def inspect(request: Request | None) -> None:
    assert request is not None
    with open_sheet(request.data, request.header, request.encoding) as sheet:
        settings = PrepareSettings(
            file=sheet.name,
            marked_file=request.marked.name if request.marked else None,
            **_prepare_keys(sheet, request),
        )
        sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
        print(overview(sheet, read_own(sheet, settings, request.test, request.marked), settings))


@contextmanager
def take_in(request: Request, recipe: str | None, assignments: Sequence[str]) -> Iterator[Intake]:
    """Reads the data as `prepare` will, so that whatever is wrong with it is said now."""
    with ExitStack() as stack:
        sheet = stack.enter_context(open_sheet(request.data, request.header, request.encoding))
        header = None if request.no_header else [*request.text, *filter(None, [request.gold])]
        test = request.test and stack.enter_context(open_sheet(request.test, header)).path
        marked = request.marked and stack.enter_context(open_sheet(request.marked, header)).path
        files: dict[str, Path] = {}
        found = _prepare_keys(sheet, request)
        for key, path in (("file", sheet.path), ("test_file", test), ("marked_file", marked)):
            if path:
                files[name := _name_in_workspace(path, taken=files)] = path
                found[key] = name
        preset = OWN_DATA_PRESET | {f"prepare.{key}": Choice(value) for key, value in found.items()}
        params = as_params(choose(preset, recipe, assignments))
        corpus = read_own(sheet, params.prepare, test, marked)
        log.info(overview(sheet, corpus, params.prepare))
        splits, summary = make_splits(corpus, params.prepare, params.seed)
        log.info("splits    %s", ", ".join(f"{split} {len(splits[split]):,}" for split in splits))
        texts = [[row.text for row in rows] for rows in splits.values()]
        if (encoder := encoder_for(texts[0])) != SMALL_ENCODER:
            preset["train.encoder"] = Choice(encoder, "the texts do not look like English")
        params = as_params(choose(preset, recipe, assignments))
        if params.train.encoder == encoder != SMALL_ENCODER:
            log.info("encoder   %s, for texts that are not English", encoder)
        marks = [spans_to_flags(r.text, r.marked) if r.marked else None for r in splits["train"]]
        task = Task(texts[0], params.prepare.multi, marking_of(texts[0], marks))
        params.train.candidates(task)  # this refuses a method that cannot learn the task
        advice = rare_class_warnings(summary["splits"]["train"]["classes"])
        if params.prepare.labels[1:] and not params.train.other_columns([params.prepare.aspect]):
            advice.append("Only the first label is learnt. For several, use the recipe auto.")
        for warning in advice:
            log.warning("Warning: %s", warning)
        chosen = choose(preset | own_preset(task, params), recipe, assignments)
        yield Intake(chosen, files, task, texts)


def _prepare_keys(sheet: Sheet, request: Request) -> dict[str, Any]:
    if bare := [pair for pair in request.where if "=" not in pair]:
        raise UserError(f"{bare[0]} has no =. Write it as in --where lang=en.")
    where: dict[str, list[str]] = {}
    for column, _, value in (pair.partition("=") for pair in request.where):
        where.setdefault(sheet.column(column, "--where"), []).append(value.strip())
    changes = parse_map(request.map)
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
    if not names[1:] and holds_sets(names[0], counts[names[0]], request.label_kind, changes):
        labels[0]["multi"] = True
        sets = RowReader(sheet, PrepareSettings(**keys)).label_counts()
        counts = {names[0]: member_counts(sets[names[0]])}
    elif request.label_kind == "sets":
        raise UserError("A column with sets of labels has to be the only one. Name one --label.")
    known = {value_key(value, by_number=True) for value in counts[names[0]]}
    if unknown := [key for key in changes if ".." not in key and value_key(key, True) not in known]:
        fix = f"Name one of {listed(counts[names[0]])}, or a range such as 4..5."
        raise UserError(f"--map names the value {unknown[0]!r}, which {names[0]!r} lacks. {fix}")
    for name, label in zip(names, labels, strict=True):
        kind, main = request.label_kind, name == names[0]
        label["map"] = (
            changes
            if label.get("multi")
            else infer_mapping(name, counts[name], kind, changes if main else {}, main)
        )
    return keys


def _name_in_workspace(path: Path, taken: Collection[str]) -> str:
    name = re.sub(r"[\x00-\x1f\\:\ud800-\udfff]", "_", path.name)
    # DVC passes over some names, and the folder has a note of its own.
    while name.casefold() in (*map(str.casefold, taken), "readme.txt") or name.startswith("."):
        name = f"_{name}"
    return name
