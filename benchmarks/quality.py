"""Word F1 of a recipe on a preset, over seeds and supervision, as one JSON line a run.

It trains as the pipeline does, in this process, and encodes the training texts once a seed.

    YOFO_DATA_DIR=... python -m benchmarks.quality beer-small-aroma
"""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

import torch

from benchmarks.in_process import kept_words, prepared, train_and_dev
from pipeline.config.params_file import as_params, choose
from pipeline.config.sections import Params
from pipeline.distributed.jobs import tune_process
from pipeline.process.entry import run_program
from yofo import Rationalizer
from yofo.data.tables import Table
from yofo.evaluation.metrics import f1_interval, overlap_counts, word_scores
from yofo.training.fit import fit, run_here

VARIANTS = {
    "preset": [],
    "one-label": ["train.other_aspects=[]", "train.graded=false"],
}


def measure(params: Params, tables: list[Table], cache: Path) -> dict[str, object]:
    run, test = partial(run_here, cache=cache), tables[-1]
    model = fit(*train_and_dev(params, tables), params.train, params.seed, run)
    explained = Rationalizer(model).explain(test.column("text"), aspects=test.aspect)
    counts = overlap_counts(list(map(kept_words, explained)), test.word_flags("gold"))
    heldout = counts[test.column("heldout")]
    return word_scores(counts) | {
        "heldout_f1": word_scores(heldout)["f1"],
        "heldout_interval": f1_interval(heldout, params.evaluate.bootstrap_samples, params.seed),
        "dev_balanced_accuracy": model.origin["dev"]["balanced_accuracy"],
        "warnings": model.origin["warnings"],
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
            runs = {
                variant: as_params(
                    choose(given.preset, given.recipe, [f"seed={seed}", *changes, *given.set])
                )
                for variant, changes in VARIANTS.items()
            }
            tables = prepared(runs["preset"], Path(name))
            for variant in given.variants:
                about = {"preset": given.preset, "variant": variant, "seed": seed}
                print(
                    json.dumps(about | measure(runs[variant], tables, given.cache or Path(name))),
                    flush=True,
                )


if __name__ == "__main__":
    run_program(main)
