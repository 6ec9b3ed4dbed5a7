"""Word F1 of a recipe on a preset, over seeds and supervision, as one JSON line a run.

It trains as the pipeline does, in this process, and encodes the training texts once a seed.

    YOFO_DATA_DIR=... python -m benchmarks.quality beer-small-aroma
"""

import argparse
import json
import tempfile
from pathlib import Path

import torch

from benchmarks.in_process import prepared, settings
from pipeline.distributed.jobs import tune_process
from pipeline.process.entry import run_program
from yofo import Rationalizer
from yofo.data.tables import Splits
from yofo.run.evaluate import evaluate
from yofo.run.params import Params
from yofo.run.train import train
from yofo.training.fit import in_this_process

VARIANTS = {
    "preset": [],
    "one-label": ["train.other_aspects=[]", "train.graded=false"],
}


def measure(params: Params, splits: Splits, cache: Path) -> dict[str, object]:
    with in_this_process(cache=cache) as compute:
        model = train(splits, params, compute).model
    findings = evaluate(Rationalizer(model), splits, params)
    keys = (
        "precision",
        "recall",
        "f1",
        "sparsity",
        "heldout_f1",
        "heldout_f1_low",
        "heldout_f1_high",
    )
    return {key: findings.figures["test"][key] for key in keys} | {
        "dev_balanced_accuracy": findings.figures["dev"]["balanced_accuracy"],
        "warnings": findings.warnings,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset")
    parser.add_argument("--recipe", help="by default, the preset's own")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=["preset"])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the encoded texts")
    given = parser.parse_args()
    tune_process(torch.get_num_threads())
    with tempfile.TemporaryDirectory() as name:
        for seed in given.seeds:
            shared = [f"seed={seed}", "evaluate.faithfulness_texts=0", *given.set]
            runs = {
                variant: settings(given.preset, given.recipe, *changes, *shared)
                for variant, changes in VARIANTS.items()
            }
            splits = prepared(runs["preset"])
            for variant in given.variants:
                about = {"preset": given.preset, "variant": variant, "seed": seed}
                print(
                    json.dumps(about | measure(runs[variant], splits, given.cache or Path(name))),
                    flush=True,
                )


if __name__ == "__main__":
    run_program(main)
