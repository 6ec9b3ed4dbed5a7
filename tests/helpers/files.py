"""The sample files, and writing and reading others."""

import csv
import io
import shutil
import tempfile
from pathlib import Path

from pipeline.config.params import flat_keys, parse_assignments, parse_yaml
from pipeline.config.params_file import render
from yofo.data.files.reader import open_sheet
from yofo.data.sources import source_of
from yofo.data.splits import make_splits
from yofo.run.intake import take_in
from yofo.run.resolve import resolve
from yofo.text.values import as_text

CASES, RELEASED = (Path(__file__).parents[1] / name for name in ("cases", "released"))


def delimited(rows, separator=",", ending="\n", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending, **options).writerows(rows)
    return text.getvalue()


def read(path, content=None, expected=()):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    with open_sheet(path, expected) as sheet:
        columns = [sheet.column(name, "--text") for name in expected] or sheet.columns
        return [[as_text(r.cells.get(name)) for name in columns] for r in sheet.records()]


def prepared(request, encoder, *assignments):
    """As a workspace would read it, from its params.yaml and its copies of the files."""
    given = {"train.encoder": encoder, "prepare.cross_validate": False}
    with take_in(given | parse_assignments(assignments), request) as intake:
        params = resolve(flat_keys(parse_yaml(render(intake.params))))
        with tempfile.TemporaryDirectory() as folder:
            for name, path in intake.files.items():
                shutil.copyfile(path, Path(folder, name))
            corpus = source_of(params.prepare).read(Path(folder), params.prepare, 0)
    return params, *make_splits(corpus, params.prepare, 0)
