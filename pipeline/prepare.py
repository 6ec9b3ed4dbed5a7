"""Stage: read a source, clean and split it, and write the tables and their summary."""

from typing import Any

from flatten_dict import flatten
from tabulate import tabulate

from pipeline.runner.stage import run_stage
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.links import require_inputs
from pipeline.workspace.records import Record
from yofo.atomic import atomic_path, write_json
from yofo.data.ledger import left_out_lines
from yofo.data.sources import source_of
from yofo.data.tables import save_table
from yofo.errors import log
from yofo.run.params import Params
from yofo.run.prepare import prepare


def prepare_stage(params: Params, live: LiveRun) -> Record:
    require_inputs(settings := params.prepare)
    corpus = source_of(settings).read(paths.INPUTS, settings, params.seed)
    tables, summary, warnings, spare, _ = prepare(corpus, params)
    with atomic_path(paths.PREPARED) as folder:
        for split, table in (tables | ({paths.SPARE: spare} if spare else {})).items():
            save_table(paths.table(folder, split), table)
        write_json(folder / paths.SUMMARY.name, summary)
    paths.remove_features()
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
    return Record(flatten(metrics, "dot"), [paths.PREPARED.as_posix()], warnings=warnings)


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
    run_stage("prepare", prepare_stage)
