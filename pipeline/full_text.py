"""Stage: classifiers on whole texts, to measure the model and its rationales against, and to check the labels."""

from pipeline.runner.stage import run_stage
from pipeline.runner.tables import read_splits
from pipeline.runner.training import checkpointed, classifier_record
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record
from yofo.run.compare import fit_baselines, retrains, train_on_full_texts
from yofo.run.params import Params


def full_text_stage(params: Params, live: LiveRun) -> Record:
    splits = read_splits()
    with checkpointed("full_text", params, [paths.PREPARED], live) as compute:
        trained = (
            train_on_full_texts(splits.tables, params, compute)
            if retrains(splits.tables, params)
            else ({}, {})
        )
        record = classifier_record("full_text", *trained)
        baselines, record.suspects = fit_baselines(splits, params, compute)
    record.metrics |= baselines
    return record


if __name__ == "__main__":
    run_stage("full_text", full_text_stage)
