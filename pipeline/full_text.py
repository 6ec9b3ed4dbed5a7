"""Stage: classifiers on whole texts, to measure the model and its rationales against, and to check the labels."""

from pipeline.runner.stage import run_stage
from pipeline.runner.tables import read_tables
from pipeline.runner.training import checkpointed, classifier_record
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record
from yofo.run.compare import fit_baselines, retrains, train_on_full_texts
from yofo.run.params import Params


def full_text_stage(params: Params, live: LiveRun) -> Record:
    tables = read_tables(paths.PREPARED)
    if not retrains(tables, params):
        record = classifier_record("full_text", {}, {})
        baselines, record.suspects = fit_baselines(tables, params)
    else:
        with checkpointed("full_text", params, paths.PREPARED, live) as (run, cache):
            record = classifier_record("full_text", *train_on_full_texts(tables, params, run))
            baselines, record.suspects = fit_baselines(tables, params, cache)
    record.metrics |= baselines
    return record


if __name__ == "__main__":
    run_stage("full_text", full_text_stage)
