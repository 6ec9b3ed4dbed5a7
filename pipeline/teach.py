"""Stage: a zero-shot model labels some of the texts, where the run has such a teacher."""

from pipeline.distributed.teaching import teacher_runner
from pipeline.runner.stage import run_stage
from pipeline.runner.tables import read_splits
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record
from yofo.data.tables import save_table
from yofo.run.params import Params
from yofo.run.teach import teach


def teach_stage(params: Params, live: LiveRun) -> Record:
    with teacher_runner(params) as run:
        splits = teach(read_splits(), params, run=run)
    assert splits.answers is not None
    save_table(paths.ANSWERS, answers := splits.answers)
    named = {"teacher": answers.column("teacher")[0]} if answers else {}
    return Record({"texts": len(answers)}, [paths.ANSWERS.as_posix()], {}, splits.warnings, named)


if __name__ == "__main__":
    run_stage("teach", teach_stage)
