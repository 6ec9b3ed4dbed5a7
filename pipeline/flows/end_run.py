"""Ending the MLflow run of a flow that did not reach `publish`: STATUS [finished stages...]."""

import sys

from pipeline.config.params import load_params
from pipeline.process.entry import run_program
from pipeline.process.failures import Outage
from pipeline.tracking.backfill import backfill_run
from pipeline.tracking.live_run import open_parent, opened_run, start_parent
from pipeline.tracking.store import DeletedExperiment, Store
from pipeline.workspace.records import SECTIONS, read_record


def main() -> None:
    status, *stages = sys.argv[1:]
    params = load_params()
    records = {stage: read_record(stage) for stage in stages if stage in SECTIONS}
    try:
        store = Store(params.publish, params.prepare.source)
        if records:
            parent = open_parent(store, params) or start_parent(store, params)
            backfill_run(store, parent, records)
            store.client.set_tag(parent, "yofo.until", stages[-1])
        if run := opened_run(store):
            store.end_unfinished(run, status)
    except DeletedExperiment:
        raise
    except Exception as error:  # from MLflow, SQLAlchemy, HTTP or an artifact store
        raise Outage(
            f"MLflow did not take the end of this run ({type(error).__name__}), and may show it as "
            "running. Once it is up, run the flow again."
        ) from error


if __name__ == "__main__":
    run_program(main)
