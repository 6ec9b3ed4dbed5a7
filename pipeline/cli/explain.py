"""`yofo explain`: texts in, explanations out. It needs none of the pipeline's tools."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TextIO

from typer import Argument, Option
from typer.core import TyperCommand

from pipeline.cli.options import FILE_FORMATS, TextColumns
from yofo.atomic import atomic_path
from yofo.data.files.reader import STANDARD_INPUT, open_sheet
from yofo.data.files.sheet import Record, Sheet
from yofo.data.own.columns import text_columns
from yofo.encoder.backends import Backend
from yofo.errors import UserError, log
from yofo.progress import progress_bar
from yofo.report.writers import WRITERS, Answer, Layout
from yofo.text.printable import printable

if TYPE_CHECKING:
    from yofo.rationalizer import Rationalizer

    Format = str
else:
    Format = Literal[tuple(WRITERS)]

# Blocks grow from the first size to the last, so that the first answer comes soon.
_FIRST_BLOCK, _BLOCK_TEXTS, _BLOCK_CHARACTERS = 8, 256, 250_000
_FORM_OF_SUFFIX = {".jsonl": "jsonl", ".csv": "csv", ".html": "html"}
_USAGE = "Give either texts or --input FILE, as in: yofo explain artifacts/model 'A fine meal.'"
_BARE_FLAG = re.compile(r"--[\w-]+")
_DASHED_TEXT = re.compile(r"(?!--[\w-]+=)-(.* |\d*\.?\d+$)", re.DOTALL)

TextAndRow = tuple[str, dict[str, Any]]


class DashedTexts(TyperCommand):
    """Reads an argument such as "- cold soup" or "-1" as a text, and not as an unknown flag."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # NUL, which no real argument can hold, hides the dash from the parser.
        hidden = [
            f"\0{arg}" if _DASHED_TEXT.match(arg) and not _BARE_FLAG.fullmatch(before) else arg
            for before, arg in pairwise(["", *args])
        ]
        rest = super().parse_args(ctx, hidden)
        ctx.params["texts"] = [text.removeprefix("\0") for text in ctx.params["texts"] or ()]
        return rest


def explain(
    model: Annotated[
        str,
        Argument(metavar="MODEL", help="A folder, such as artifacts/model, or models:/NAME@ALIAS."),
    ],
    texts: Annotated[
        list[str] | None, Argument(metavar="TEXT", help="Without any, standard input is read.")
    ] = None,
    source: Annotated[
        Path | None, Option("--input", metavar="FILE", help=f"{FILE_FORMATS}, or a text a line.")
    ] = None,
    columns: TextColumns = None,
    form: Annotated[
        Format | None,
        Option("--format", help="By default, what the suffix of --output says, or terminal."),
    ] = None,
    target: Annotated[
        Path | None,
        Option("--output", metavar="FILE", readable=False, help="Instead of standard output."),
    ] = None,
    sparsity: Annotated[
        float | None, Option(metavar="SHARE", help="Keep about this share of the words, as in 0.3.")
    ] = None,
    backend: Annotated[
        Backend,
        Option(
            help="auto is float32, or bfloat16 on a GPU; int8 is faster on a CPU, and needs that extra."
        ),
    ] = "auto",
) -> None:
    """Classify texts and mark their rationales."""
    texts, columns = texts or [], columns or []
    if (texts and source) or not (texts or source or (sys.stdin and not sys.stdin.isatty())):
        raise UserError(_USAGE)
    if source and target and target.exists() and source.exists() and source.samefile(target):
        raise UserError(f"--output would replace the input {source}. Choose another name.")
    writer = WRITERS[
        form or _FORM_OF_SUFFIX.get(target.suffix.lower() if target else "", "terminal")
    ]
    with _input(texts, source, columns) as sheet:
        own = ["text"] if texts or not sheet.columns else text_columns(sheet, columns)
        count = 0
        for record in sheet.records():  # a bad line is found before any work is done
            sheet.text(record, own)
            count += 1
        if not (count or source):
            raise UserError(_USAGE)
        rationalizer = _load(model, backend)
        rationalizer.explain([], sparsity=sparsity)  # this refuses a bad sparsity before any output
        with _output(target) as output:
            terminal = output.isatty()
            coloured = terminal and not os.environ.get("NO_COLOR")
            layout = Layout(rationalizer.aspects, sheet.columns, own, coloured)
            given = ((sheet.text(record, own), record.cells) for record in sheet.records())
            answers = _answers(rationalizer, given, sparsity, 0 if terminal else count)
            for part in writer(answers, layout):
                output.write(printable(part) if terminal and writer is WRITERS["csv"] else part)
                output.flush()


@contextmanager
def _input(texts: list[str], source: Path | None, columns: Sequence[str]) -> Iterator[Sheet]:
    if texts:
        records = [Record(number, {"text": text}) for number, text in enumerate(texts, start=1)]
        yield Sheet("the command", "", ["text"], lambda: iter(records), "text")
    else:
        with open_sheet(source or STANDARD_INPUT, columns) as sheet:
            yield sheet


def _load(model: str | Path, backend: Backend) -> "Rationalizer":
    from yofo.rationalizer import Rationalizer

    if not str(model).startswith(("models:/", "runs:/")):
        return Rationalizer.from_pretrained(model, backend=backend)
    from pipeline.tracking.registry import fetched_model

    with fetched_model(str(model)) as folder:
        return Rationalizer.from_pretrained(folder, backend=backend)


def _answers(
    model: "Rationalizer", given: Iterable[TextAndRow], sparsity: float | None, count: int
) -> Iterator[Answer]:
    truncated = 0
    with progress_bar("explain", count, "text", disable=count <= _BLOCK_TEXTS) as bar:
        for block in _blocks(given):
            explained = model.explain([text for text, _ in block], sparsity=sparsity)
            truncated += sum(explanation.truncated for explanation in explained)
            yield from map(Answer, explained, (cells for _, cells in block))
            bar.update(len(block))
    if truncated:
        log.warning(
            "Warning: this model read only the start of %d texts (train.long_texts was truncate).",
            truncated,
        )


def _blocks(given: Iterable[TextAndRow]) -> Iterator[list[TextAndRow]]:
    block: list[TextAndRow] = []
    size, characters = _FIRST_BLOCK, 0
    for text, cells in given:
        block.append((text, cells))
        characters += len(text)
        if len(block) == size or characters > _BLOCK_CHARACTERS:
            yield block
            block, size, characters = [], min(2 * size, _BLOCK_TEXTS), 0
    if block:
        yield block


@contextmanager
def _output(target: Path | None) -> Iterator[TextIO]:
    if target is None:
        sys.stdout.reconfigure(errors="replace", newline="")  # type: ignore[union-attr]
        yield sys.stdout
        return
    try:
        if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
            with target.open("w", encoding="utf-8", errors="replace", newline="") as file:
                yield file
        else:
            with (
                atomic_path(target.resolve()) as draft,
                draft.open("w", encoding="utf-8", errors="replace", newline="") as file,
            ):
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UserError(
            f"{target} cannot be written ({error.strerror}). Choose another --output."
        ) from error
