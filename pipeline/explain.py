"""`yofo explain`: texts in, highlighted texts or JSON Lines out. It needs none of the pipeline's tools."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from pipeline.entry import log
from yofo.atomic import atomic_path
from yofo.data.jsonl import read_texts
from yofo.errors import UserError
from yofo.explanation import Explanation

_BLOCK_TEXTS = 256
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_HIGHLIGHT, _BRACKETS = ("\x1b[1;4;33m", "\x1b[0m"), ("[[", "]]")


def explain(
    model: Path,
    texts: list[str],
    source: Path | None,
    column: str,
    form: str,
    target: Path | None,
    sparsity: float | None = None,
) -> None:
    if bool(texts) == bool(source):
        raise UserError(
            "Give either texts or --input FILE, as in: yofo explain artifacts/model 'A fine meal.'"
        )
    if source and target and target.exists() and source.exists() and source.samefile(target):
        raise UserError(f"--output would replace the input {source}. Choose another name.")
    if source and (source.is_file() or not source.exists()):  # a pipe can be read only once
        for _ in read_texts(source, column):  # a bad line is found before any work is done
            pass
    from yofo.rationalizer import Rationalizer

    rationalizer = Rationalizer.from_pretrained(model)
    truncated = 0
    with _output(target) as output:
        coloured = output.isatty() and not os.environ.get("NO_COLOR")
        blocks = _blocks(read_texts(source, column) if source else texts)
        explained = (rationalizer.explain(block, sparsity=sparsity) for block in blocks)
        for explanation in chain.from_iterable(explained):
            truncated += explanation.truncated
            line = (
                json.dumps(explanation.to_dict())
                if form == "jsonl"
                else for_terminal(explanation, coloured)
            )
            print(line, file=output)
    if truncated:
        log.warning(
            "Warning: this model read only the start of %d texts (train.long_texts was truncate).",
            truncated,
        )


def for_terminal(explanation: Explanation, coloured: bool) -> str:
    opening, closing = _HIGHLIGHT if coloured else _BRACKETS
    # One character for another keeps the offsets, and a text's escape codes away from the terminal.
    text = _CONTROL.sub(lambda found: " " if found[0].isspace() else "\ufffd", explanation.text)
    lines = []
    for name, found in explanation.aspects.items():
        marked, done = "", 0
        for span in found.spans:
            marked += text[done : span.start] + opening + text[span.start : span.end] + closing
            done = span.end
        remark = (
            "" if found.spans else ", no word kept" if text.strip() else ", but the text is empty"
        )
        lines += [
            f"{name}: {found.label} ({found.probability:.2f}){remark}",
            f"  {marked}{text[done:]}",
        ]
    return "\n".join(lines)


def _blocks(texts: Iterable[str]) -> Iterator[list[str]]:
    remaining = iter(texts)
    while block := list(islice(remaining, _BLOCK_TEXTS)):
        yield block


@contextmanager
def _output(target: Path | None) -> Iterator[TextIO]:
    if target is None:
        sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
        yield sys.stdout
        return
    try:
        if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
            with target.open("w", encoding="utf-8", errors="replace") as file:
                yield file
        else:
            with (
                atomic_path(target.resolve()) as draft,
                draft.open("w", encoding="utf-8", errors="replace") as file,
            ):
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UserError(
            f"{target} cannot be written ({error.strerror}). Choose another --output."
        ) from error
