"""From a user's file and flags to settings: what `yofo inspect` and `yofo init --data` share."""

import re
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pipeline.config.own_preset import own_preset
from pipeline.config.params_file import as_params, choose
from pipeline.config.presets import OWN_DATA_PRESET, Choice, Preset
from yofo.data.files.reader import open_sheet
from yofo.data.own.overview import overview, rare_class_warnings
from yofo.data.own.request import Request, prepare_keys
from yofo.data.own.source import read_own
from yofo.data.splits import make_splits
from yofo.encoder.language import SMALL_ENCODER, encoder_for
from yofo.errors import log
from yofo.methods.settings import Task
from yofo.runtime.text.words import spans_to_flags
from yofo.settings import PrepareSettings
from yofo.training.supervision import marking_of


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
            **prepare_keys(sheet, request),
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
        found = prepare_keys(sheet, request)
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


def _name_in_workspace(path: Path, taken: Collection[str]) -> str:
    name = re.sub(r"[\x00-\x1f\\:\ud800-\udfff]", "_", path.name)
    # DVC passes over some names, and the folder has a note of its own.
    while name.casefold() in (*map(str.casefold, taken), "readme.txt") or name.startswith("."):
        name = f"_{name}"
    return name
