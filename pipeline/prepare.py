"""Stage: read a source, clean and split it, and write the tables and their summary."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tabulate import tabulate

from pipeline.config.params import flatten
from pipeline.config.sections import Params
from pipeline.runner.stage import run_stage
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.links import require_inputs
from pipeline.workspace.records import Record
from yofo.atomic import atomic_path, write_json
from yofo.data.corpus import Row
from yofo.data.own.overview import left_out_lines, rare_class_warnings
from yofo.data.sources import source_of
from yofo.data.splits import make_splits
from yofo.data.tables import prepared_record, prepared_schema, write_table
from yofo.errors import log
from yofo.runtime.text.sentences import first_sentence
from yofo.settings import PrepareSettings

_BLOCK_ROWS = 2048


def prepare(params: Params, live: LiveRun) -> Record:
    settings = params.prepare
    source = source_of(settings)
    require_inputs(settings)
    corpus = source.read(paths.INPUTS, settings, params.seed)
    splits, counts = make_splits(corpus, settings, params.seed)
    classes = tuple(counts["splits"]["train"]["classes"])
    write = partial(write_split, settings=settings, classes=classes)
    summary: dict[str, Any] = {
        "source": settings.source,
        "description": source.description,
        "aspect": settings.aspect,
    } | counts
    if corpus.own:
        summary["text_columns"] = settings.text
        maps = {label.column: label.map for label in settings.labels}
        summary |= {"label_map": maps[settings.aspect]} if maps[settings.aspect] else {}
    with atomic_path(paths.PREPARED) as folder:
        for split, rows in splits.items():
            # Gold rationales are for scoring alone, so the tables that training reads have none.
            write(paths.table(folder, split), rows, with_gold=split == "test")
        if settings.first_sentence_view:
            view = [replace(row, text=first_sentence(row.text)) for row in splits["train"]]
            write(folder / paths.FIRST_SENTENCES.name, view, with_gold=False)
        write_json(folder / paths.SUMMARY.name, summary)
    _log_summary(summary)
    correlations = {
        when: {
            other: r
            for other, r in matrix[settings.aspect].items()
            if r is not None and other != settings.aspect
        }
        for when, matrix in summary["correlation"].items()
        if isinstance(matrix, dict)
    }
    metrics = summary["splits"] | {
        "left_out": sum(summary["left_out"].values()),
        "correlation": correlations,
    }
    warnings = corpus.warnings + rare_class_warnings(summary["splits"]["train"]["classes"])
    return Record(flatten(metrics), [paths.PREPARED.as_posix()], warnings=warnings)


def write_split(
    path: Path,
    rows: list[Row],
    settings: PrepareSettings,
    classes: tuple[str, ...],
    with_gold: bool,
) -> None:
    source = source_of(settings)

    def record(row: Row) -> dict[str, Any]:
        labels = row.labels or {name: source.classify(rating) for name, rating in row.raw.items()}
        return prepared_record(row, with_gold) | {"labels": labels | {settings.aspect: row.label}}

    blocks = (
        list(map(record, rows[first : first + _BLOCK_ROWS]))
        for first in range(0, max(1, len(rows)), _BLOCK_ROWS)
    )
    schema = prepared_schema(source.rated or [settings.aspect])
    write_table(path, blocks, schema, settings.aspect, classes, settings.multi)


def _log_summary(summary: dict[str, Any]) -> None:
    sizes = ", ".join(f"{split} {about['rows']}" for split, about in summary["splits"].items())
    log.info("Read %d rows of %s: %s.", summary["rows_read"], summary["description"], sizes)
    for line in left_out_lines(summary):
        log.info("  %s", line)
    correlation = summary["correlation"]
    for when in ("before", "after") if "after" in correlation else ():
        log.info("Correlation %s resampling (%d rows):", when, correlation[f"rows_{when}"])
        rows = [{"": name} | row for name, row in correlation[when].items()]
        log.info("%s", tabulate(rows, "keys", floatfmt=".2f", missingval="-"))


if __name__ == "__main__":
    run_stage("prepare", prepare)
