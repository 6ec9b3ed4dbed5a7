"""`yofo explain`: texts in, explanations out. It needs none of the pipeline's tools."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from threadpoolctl import threadpool_limits
from typer import Argument, Option

from pipeline.cli.options import (
    FILE_FORMATS,
    Command,
    DeviceName,
    Encoding,
    ModelAddress,
    NoHeader,
    QueryOrColumn,
    TextColumns,
    load_rationalizer,
)
from pipeline.cli.queries import TextSource
from yofo.data.files.eraser import is_eraser
from yofo.data.files.grid import Header
from yofo.data.files.reader import STANDARD_INPUT, open_sheet
from yofo.data.files.sheet import Record, Sheet, fold
from yofo.encoder.backends import Backend
from yofo.errors import UserError, log
from yofo.progress import progress_bar
from yofo.report.destination import open_output, output_format, require_apart
from yofo.report.writers import WRITERS, Answer, Layout, require_room_in_xlsx
from yofo.runtime.explanation import TOP, Explanation
from yofo.runtime.text.printable import printable
from yofo.text.values import as_text

if TYPE_CHECKING:
    Format = str
else:
    Format = Literal[tuple(WRITERS)]

# Blocks grow from the first size to the last, so that the first answer comes soon.
_FIRST_BLOCK, _BLOCK_TEXTS, _WORKER_TEXTS = 8, 512, 4096
_TEXT_CHARACTERS = 250  # a block of longer texts has fewer
_USAGE = "Give either texts or --input FILE, as in: yofo explain artifacts/model 'A fine meal.'"
_BARE_FLAG = re.compile(r"--[\w-]+")
_DASHED_TEXT = re.compile(r"(?!--[\w-]+=)-(.* |\d*\.?\d+$)", re.DOTALL)

TextAndRow = tuple[str, dict[str, Any]]


class DashedTexts(Command):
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
    model: ModelAddress,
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
        Option(
            "--output",
            metavar="FILE",
            readable=False,
            help="Write to this file, and not to standard output.",
        ),
    ] = None,
    sparsity: Annotated[
        float | None, Option(metavar="SHARE", help="Keep about this share of the words, as in 0.3.")
    ] = None,
    backend: Annotated[
        Backend,
        Option(help="auto is float32, or bfloat16 on a GPU; int8 is faster on a CPU."),
    ] = "auto",
    encoding: Encoding = None,
    no_header: NoHeader = None,
    unit: Annotated[
        Literal["word", "sentence"] | None,
        Option(help="What to mark; by default, the model's own."),
    ] = None,
    aspects: Annotated[
        list[str] | None,
        Option(
            "--aspect", metavar="NAME", help="Answer for this aspect alone. It can be repeated."
        ),
    ] = None,
    top: Annotated[
        int, Option(metavar="N", min=1, help="Give the probabilities of this many classes.")
    ] = TOP,
    device: DeviceName = None,
    label: Annotated[
        str | None,
        Option(
            "--for", metavar="CLASS", help="Mark the evidence for this class, predicted or not."
        ),
    ] = None,
    no_marks: Annotated[
        bool, Option("--no-marks", help="Give only the labels, which is faster.")
    ] = False,
    workers: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help="Processes of one CPU on Ray Data, here or at RAY_ADDRESS, for a large file.",
        ),
    ] = None,
    query: QueryOrColumn = None,
) -> None:
    """Classify texts and mark their rationales."""
    texts, columns = texts or [], columns or []
    if (texts and source) or not (texts or source or (sys.stdin and not sys.stdin.isatty())):
        raise UserError(_USAGE)
    if files := [text for text in texts if _names_a_file(text)]:
        raise UserError(
            f"{files[0]} names a file. Read it with --input {files[0]}, or explain its name by piping "
            "that to standard input."
        )
    form = output_format(form, target)
    if workers and form not in ("jsonl", "csv"):
        raise UserError(
            "--workers writes JSON Lines or CSV. Add --output FILE.jsonl or --output FILE.csv."
        )
    if workers and device not in (None, "auto", "cpu"):
        raise UserError("--workers are processes on one CPU each. For a GPU, leave --workers out.")
    if source and is_eraser(source / "test.jsonl"):
        source /= "test.jsonl"
    with ExitStack() as stack:
        sheet = stack.enter_context(_input(texts, source, None if no_header else columns, encoding))
        if not texts:
            require_apart(target, source or STANDARD_INPUT, sheet.path)
        # NumPy's products are small here, and between them its other threads would spin on every core.
        stack.enter_context(threadpool_limits(1, "blas"))
        rationalizer = load_rationalizer(model, "cpu" if workers else device, backend)
        asked = list(dict.fromkeys(aspects or rationalizer.aspects))
        run = partial(
            rationalizer.explain,
            unit=unit,
            aspects=asked,
            sparsity=sparsity,
            label=label,
            marks=not no_marks,
        )
        run([])  # this refuses a bad option before any output
        if form == "eraser" and rationalizer.has_score:
            raise UserError(
                "ERASER's results are of classes, and this model gives a score. Choose another --format."
            )
        learnt = rationalizer.text_columns
        if not texts and _starts_with_header(sheet, learnt):
            table = stack.enter_context(open_sheet(sheet.path, learnt, encoding))
            sheet = replace(table, name=sheet.name)
        read, count = TextSource.of(sheet, rationalizer, [] if texts else columns, query), 0
        labels: set[str] = set()
        for count, record in enumerate(sheet.records(), start=1):
            read.text(record)  # a bad line is found before any work is done
            if form == "eraser":
                labels |= {as_text(record.cells.get(key)) for key in ("label", "classification")}
            if form == "xlsx":
                require_room_in_xlsx(sheet.where(record), count, record.cells.values())
        if not count:
            raise UserError(f"{sheet.name} has no rows. Add a text a row." if source else _USAGE)
        with open_output(target, binary=form == "xlsx") as output:
            terminal, is_stream = output.isatty(), not output.seekable()
            coloured = terminal and not os.environ.get("NO_COLOR")
            kinds = read.query_column, bool(rationalizer.query_column), rationalizer.has_score
            layout = Layout(
                tuple(asked), sheet.columns, read.columns, coloured, top, labels, run, *kinds
            )
            given = ((read.text(record), record.cells) for record in sheet.records())
            shown = 0 if terminal else count
            for part in (
                _on_ray(given, form, layout, workers, shown)
                if workers
                else WRITERS[form](_answers(run, given, shown), layout)
            ):
                output.write(printable(str(part)) if terminal and form == "csv" else part)
                if is_stream:  # another program may be waiting for it
                    output.flush()


def _names_a_file(text: str) -> bool:
    """A folder's bare name, such as "data", may well be a text."""
    # Unlike Path, os.path does not raise for a text that is too long to be a name.
    return os.path.isfile(text) or ("/" in text.lstrip("/") and os.path.isdir(text))  # noqa: PTH112, PTH113


def _starts_with_header(sheet: Sheet, learnt: Sequence[str]) -> bool:
    """Whether what was read as one text a line is a table that has the model's columns."""
    first = next(sheet.records(), None) if sheet.whole_texts else None
    line = first.cells["text"] if first else ""
    cells = [fold(cell.strip('"')) for cell in re.split(r"[\t;,|](?! )", line)]
    return len(cells) > 1 and bool(learnt) and set(map(fold, learnt)) <= set(cells)


@contextmanager
def _input(
    texts: list[str], source: Path | None, header: Header, encoding: str | None
) -> Iterator[Sheet]:
    if texts:
        records = [Record(number, {"text": text}) for number, text in enumerate(texts, start=1)]
        yield Sheet("the command", "", ["text"], lambda: iter(records), "text", whole_texts=True)
    else:
        with open_sheet(source or STANDARD_INPUT, header, encoding) as sheet:
            yield sheet


def _answers(
    run: Callable[[list[str]], Sequence[Explanation]], given: Iterable[TextAndRow], count: int
) -> Iterator[Answer]:
    truncated = 0
    with progress_bar("explain", count, "text", disable=count <= _BLOCK_TEXTS) as bar:
        for block in _blocks(given):
            explained = run([text for text, _ in block])
            truncated += sum(explanation.truncated for explanation in explained)
            yield from map(Answer, explained, (cells for _, cells in block))
            bar.update(len(block))
    if truncated:
        log.warning(
            "Warning: this model read only the start of %d texts (train.long_texts was truncate).",
            truncated,
        )


def _on_ray(
    given: Iterable[TextAndRow], form: str, layout: Layout, workers: int, count: int
) -> Iterator[str]:
    from pipeline.distributed.explaining import written_on_ray

    with progress_bar("explain", count, "text", disable=count <= _BLOCK_TEXTS) as bar:
        for part, rows in written_on_ray(
            _blocks(given, _WORKER_TEXTS, _WORKER_TEXTS), form, layout, workers
        ):
            yield part
            bar.update(rows)


def _blocks(
    given: Iterable[TextAndRow], size: int = _FIRST_BLOCK, most: int = _BLOCK_TEXTS
) -> Iterator[list[TextAndRow]]:
    block: list[TextAndRow] = []
    characters = 0
    for text, cells in given:
        block.append((text, cells))
        characters += len(text)
        if len(block) == size or characters > _TEXT_CHARACTERS * most:
            yield block
            block, size, characters = [], min(2 * size, most), 0
    if block:
        yield block
