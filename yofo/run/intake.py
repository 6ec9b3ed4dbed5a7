"""From what a user gave, with or without a file of their own, to settings that are sure to run."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from yofo.data.files.reader import open_sheet
from yofo.data.own.overview import FIRST_TEXT, overview
from yofo.data.own.request import Request, keys_and_files
from yofo.data.own.source import read_own
from yofo.data.tables import Splits
from yofo.encoder.language import reading_lines
from yofo.errors import UserError, log
from yofo.run.checks import check_fit, check_tokenizers
from yofo.run.params import Params
from yofo.run.prepare import prepare
from yofo.run.presets import Value
from yofo.run.resolve import resolve, with_preset
from yofo.run.task import suitable_recipes, task_of
from yofo.run.teach import teacher_name
from yofo.targets.decision import require_known_classes
from yofo.zero_shot.names import has_weights

_WEIGHTS = ("train.encoder", "retrain.encoder", "train.teacher", "train.word_vectors")


class Intake(NamedTuple):
    params: Params
    files: dict[str, Path]  # the user's files, by the names that the settings have for them
    splits: Splits | None  # of those files
    overview: str = ""  # what was understood of them, without any of their texts


@contextmanager
def take_in(given: Mapping[str, Any], request: Request | None = None) -> Iterator[Intake]:
    """It reads and splits a user's file, so that whatever is wrong is said before any long work."""
    if request and request.teacher:
        given = {**given, "train.teacher": request.teacher}
    # A relative path is meant from here, and a workspace's stages run elsewhere.
    local = {k: v for k in _WEIGHTS if isinstance(v := given.get(k), str) and v and has_weights(v)}
    given = {**given, **{k: str(Path(v).resolve()) for k, v in local.items() if Path(v).exists()}}
    if request and given.get("preset"):
        raise UserError("A preset brings its own data. Leave out either --preset or --data.")
    with ExitStack() as stack:
        intake = (
            _with_file(given, request, stack)
            if request
            else Intake(resolve(with_preset(given)), {}, None)
        )
        check_fit(intake.params)
        check_tokenizers(intake.params)
        for note in intake.params.notes:
            log.warning("Note: %s", note)
        yield intake


def _with_file(given: dict[str, Any], request: Request, stack: ExitStack) -> Intake:
    sheet = stack.enter_context(open_sheet(request.data, request.header, request.encoding))
    keys, files = keys_and_files(sheet, request, stack)
    given = {f"prepare.{key}": Value(v, "your file") for key, v in keys.items()} | given
    given |= {
        f"train.{k}": v
        for k in ("decision", "background", "ignore", "effort")
        if (v := getattr(request, k))
    }
    params = resolve(given)
    corpus = read_own(sheet, params.prepare, files)
    log.info(understood := overview(sheet, corpus, params.prepare))
    splits = prepare(corpus, params)
    log.info("splits    %s", ", ".join(f"{name} {len(t):,}" for name, t in splits.tables.items()))
    if len(splits.folds) > 1:
        log.info(
            "          Dev is small, so the figures are cross-validated. The model learns from train and dev."
        )
    params = resolve(given, task := task_of(splits))
    log.info(reading_lines(task.texts, params.train.encoder))
    main = splits.tables["train"].aspect
    require_known_classes(params.train.decision, params.train.background, main)
    suitable_recipes(params, task)  # this refuses a method that cannot learn the task
    if name := teacher_name(splits, params):
        log.info("teacher   %s", name)
    if params.prepare.labels[1:] and not params.train.supervision.other_columns(
        [params.prepare.aspect]
    ):
        log.warning("Warning: Only the first label is learnt. For several, use the recipe auto.")
    lines = (line for line in understood.splitlines() if not line.startswith(FIRST_TEXT))
    return Intake(params, files, splits, "\n".join(lines))
