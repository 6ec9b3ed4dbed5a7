"""Stage: a fresh classifier on the rationales alone, beside random spans and the majority class."""

from pipeline.runner.stage import run_stage
from pipeline.runner.tables import read_tables
from pipeline.runner.training import checkpointed, classifier_record
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record
from yofo.run.compare import retrain_on_rationales, retrains
from yofo.run.params import Params


def retrain_stage(params: Params, live: LiveRun) -> Record:
    if not retrains(tables := read_tables(paths.RATIONALES), params):
        return classifier_record("rationale", {}, {})
    with checkpointed("retrain", params, [paths.RATIONALES], live) as compute:
        retrained = retrain_on_rationales(tables, params, compute)
        return classifier_record("rationale", *retrained)


if __name__ == "__main__":
    run_stage("retrain", retrain_stage)
