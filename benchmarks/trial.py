"""One setting's word F1 on the test rows that are set aside for choosing, as a JSON line.

YOFO_DATA_DIR=... python -m benchmarks.trial beer-small-aroma --set train.method=dr
"""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.in_process import kept_words, prepared, train_and_dev
from pipeline.config.params_file import as_params, choose
from pipeline.config.sections import Params
from pipeline.process.entry import run_program
from yofo import Rationalizer
from yofo.errors import UserError
from yofo.evaluation.metrics import overlap_counts, word_scores
from yofo.training.fit import fit


def measure(params: Params, folder: Path) -> dict[str, object]:
    tables = prepared(params, folder)
    test = tables[-1]
    rows = [row for row, heldout in enumerate(test.column("heldout")) if not heldout]
    if not rows:
        raise UserError("This data set has no rows to choose on. Use beer, hotel or demo.")
    model, test = fit(*train_and_dev(params, tables), params.train, params.seed), test.take(rows)
    explained = Rationalizer(model).explain(test.column("text"))
    counts = overlap_counts(list(map(kept_words, explained)), test.word_flags("gold"))
    about = {"rows": len(rows), "dev_balanced_accuracy": model.origin["dev"]["balanced_accuracy"]}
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
