"""ERASER's layout: a JSON Lines file of annotations, whose texts are the files in docs/ beside it."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from yofo.data.corpus import open_text, parsing
from yofo.data.files.sheet import fold
from yofo.errors import UserError
from yofo.runtime.text.words import Span
from yofo.text.values import as_text

ERASER = "ERASER's annotations, with their docs"
_TOKEN = re.compile("[^ ]+")


def sentence_tokens(text: str) -> list[list[Span]]:
    """ERASER strips each line and cuts it at the space alone, so a no-break space parts nothing."""
    lines = re.finditer(r"\S(?:[^\r\n]*\S)?", text)
    return [[token.span() for token in _TOKEN.finditer(text, *line.span())] for line in lines]


def is_eraser(path: Path) -> bool:
    if path.suffix != ".jsonl" or not path.is_file() or not path.with_name("docs").is_dir():
        return False
    with path.open("rb") as file:
        return b'"evidences"' in file.readline()


def annotation(line: str, document: Callable[[str], str]) -> dict[str, Any]:
    """`document` gives a text by its id. The evidence becomes offsets, and is not merged."""
    given = json.loads(line)
    evidence = [span for group in given["evidences"] for span in group]
    (docid,) = given.get("docids") or {s["docid"] for s in evidence} or [given["annotation_id"]]
    text = document(docid).strip()
    tokens = [token for sentence in sentence_tokens(text) for token in sentence]
    gold = sorted(
        (tokens[span["start_token"]][0], tokens[span["end_token"] - 1][1])
        for span in evidence
        if span["end_token"] > span["start_token"]
    )
    names = {"annotation_id": given["annotation_id"], "docid": docid}
    return names | {"text": text, "label": given["classification"], "gold": gold}


def eraser_as_json(path: Path, target: Path) -> None:
    def document(docid: str) -> str:
        if Path(docid).name != docid or not (file := path.with_name("docs") / docid).is_file():
            raise UserError(
                f"{path} names the document {docid!r}, which is not in docs/ beside it."
            )
        return file.read_text(encoding="utf-8")

    rows = []
    with open_text(path) as lines:
        for number, line in enumerate(lines, start=1):
            if line.strip():
                with parsing(path, number, "an ERASER annotation that fits one document"):
                    row = annotation(line, document)
                row["gold"] = [{"start": start, "end": end} for start, end in row["gold"]]
                rows.append((row, as_text(json.loads(line).get("query"))))
    # The movie reviews all have one query, which says nothing about any of them.
    have_queries = len({fold(query) for _, query in rows}) > 1
    with target.open("w", encoding="utf-8") as file:
        for row, query in rows:
            print(json.dumps(row | ({"query": query} if have_queries else {})), file=file)
