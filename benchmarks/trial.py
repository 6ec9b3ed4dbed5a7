"""One setting's word F1 on the test rows that are set aside for choosing, as a JSON line.

YOFO_DATA_DIR=... python -m benchmarks.trial beer-small-aroma --set train.method=dr
"""

import argparse
import json

from benchmarks.in_process import prepared, settings, with_rows
from pipeline.process.entry import run_program
from yofo import Rationalizer
from yofo.errors import UserError
from yofo.run.evaluate import evaluate
from yofo.run.params import Params
from yofo.run.train import train


def measure(params: Params) -> dict[str, object]:
    splits = prepared(params)
    rows = [
        row for row, heldout in enumerate(splits.tables["test"].column("heldout")) if not heldout
    ]
    if not rows:
        raise UserError("This data set has no rows to choose on. Use beer, hotel or demo.")
    model = Rationalizer(train(splits, params).model)
    figures = evaluate(model, with_rows(splits, "test", rows), params).figures
    scores = {key: figures["test"][key] for key in ("precision", "recall", "f1", "sparsity")}
    return {
        "rows": len(rows),
        "dev_balanced_accuracy": figures["dev"]["balanced_accuracy"],
        **scores,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    given = parser.parse_args()
    figures = measure(settings(given.preset, None, "evaluate.faithfulness_texts=0", *given.set))
    print(json.dumps({"preset": given.preset, "set": given.set} | figures))


if __name__ == "__main__":
    run_program(main)
