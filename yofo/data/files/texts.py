"""Texts without a table: one a line, perhaps with fastText's labels, or one a file."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from yofo.data.files.plain import TextFile
from yofo.data.files.sheet import Record, Sheet
from yofo.errors import UserError

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


def line_sheet(file: TextFile, labelled: bool) -> Sheet:
    def cells(line: str) -> dict[str, object]:
        if not labelled:
            return {"text": line.rstrip("\r\n")}
        return {"text": FASTTEXT_LABEL.sub("", line).strip(), "label": FASTTEXT_LABEL.findall(line)}

    def records() -> Iterator[Record]:
        return (Record(n, cells(line)) for n, line in enumerate(file.lines(), 1) if line.strip())

    form = f"one text a line, {file.encoding}"
    return Sheet(file.name, form, list(cells("")), records, whole_texts=True)


def folder_as_json(folder: Path, target: Path, encoding: str | None) -> None:
    """The files are CLASS/NAME, or SPLIT/CLASS/NAME where there is a folder called train."""
    levels = ["split", "label"] if any(folder.glob("train/*/")) else ["label"]
    files = sorted(filter(Path.is_file, folder.glob("*/" * len(levels) + "**/*")))
    names = [path.relative_to(folder) for path in files]
    names = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    if not names or any(name.suffix in (".csv", ".tsv", ".jsonl", ".parquet") for name in names):
        raise UserError(f"{folder} has no folder of texts per class. Name a file in it.")
    with target.open("w", encoding="utf-8") as rows:
        for name in names:
            text = "".join(TextFile(folder / name, str(folder / name), encoding).lines()).strip()
            row = {"file": str(name), "text": text} | dict(zip(levels, name.parts, strict=False))
            print(json.dumps(row), file=rows)
