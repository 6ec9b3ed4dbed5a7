"""One setting's word F1 on the test rows that are set aside for choosing, as a JSON line.

YOFO_DATA_DIR=... python -m benchmarks.trial beer-small-aroma --set train.method=dr
"""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.in_process import job_for, prepared
from pipeline.config.params_file import as_params, choose
from pipeline.process.entry import run_program
from pipeline.runner.training import starting_point
from yofo.errors import UserError
from yofo.evaluation.metrics import overlap_counts, word_scores
from yofo.methods.inference import read
from yofo.settings import Params
from yofo.text.pieces import PieceSplitter
from yofo.training.loop import Callback, Trainer
from yofo.training.world import World


def measure(params: Params, folder: Path) -> dict[str, object]:
    tables = prepared(params, folder)
    job, test = job_for(params, tables), tables[-1]
    rows = [row for row, heldout in enumerate(test.column("heldout")) if not heldout]
    if not rows:
        raise UserError("This data set has no rows to choose on. Use beer, hotel or demo.")
    outcome = Trainer(job, World(), Callback(), folder).run()
    texts, gold = test.column("text"), test.word_flags("gold")
    splitter = PieceSplitter.for_network(starting_point(params.train).tokenizer, job.config)
    readings = read(outcome.network(job), splitter.split([texts[row] for row in rows]))
    counts = overlap_counts([main.kept for main, *_ in readings], [gold[row] for row in rows])
    about = {"rows": len(rows), "dev_balanced_accuracy": outcome.chosen["balanced_accuracy"]}
    return {**about, **word_scores(counts)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        figures = measure(as_params(choose(given.preset, None, given.set)), Path(folder))
    print(json.dumps({"preset": given.preset, "set": given.set} | figures))


if __name__ == "__main__":
    run_program(main)
