"""Word F1 of the `sentence` recipe over seeds and supervision, as one JSON line a run.

It trains as the pipeline does, in this process, and encodes each text once a seed.

    YOFO_DATA_DIR=... python -m benchmarks.sentence_quality beer-small-aroma
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.in_process import job_for, prepared
from pipeline.config.params_file import as_params, choose
from pipeline.process.entry import run_program
from yofo.data.tables import Table
from yofo.encoder.pretrained import load_pretrained
from yofo.evaluation.metrics import f1_interval, overlap_counts, word_scores
from yofo.methods.inference import read
from yofo.methods.yofo.model import Network
from yofo.settings import Params
from yofo.text.pieces import PieceSplitter
from yofo.training.job import Examples
from yofo.training.labels import LabelColumn
from yofo.training.loader import Loader
from yofo.training.loop import Callback, Trainer
from yofo.training.world import World

VARIANTS = {
    "preset": [],
    "one-label": ["train.other_aspects=[]", "train.graded=false"],
    "blind": ["train.gate_position=0", "train.gate_neighbours=0"],
}


def word_counts(network: Network, splitter: PieceSplitter, test: Table, cache: Path) -> np.ndarray:
    labels = LabelColumn(test.aspect, test.classes, test.column("label"))
    loader = Loader(Examples.of(test.column("text"), [labels], splitter))
    loader.cache_frozen_layers(network, cache, World(), lambda done, total: None)
    readings = read(network, loader.examples.texts, batcher=loader.batch)
    return overlap_counts([main.kept for main, *_ in readings], test.word_flags("gold"))


def measure(params: Params, tables: list[Table], cache: Path) -> dict[str, object]:
    job, test = job_for(params, tables), tables[-1]
    outcome = Trainer(job, World(), Callback(), cache).run()
    splitter = PieceSplitter.for_network(
        load_pretrained(params.train.encoder).tokenizer, job.config
    )
    counts = word_counts(outcome.network(job), splitter, test, cache)
    heldout = counts[test.column("heldout")]
    return word_scores(counts) | {
        "heldout_f1": word_scores(heldout)["f1"],
        "heldout_interval": f1_interval(heldout, params.evaluate.bootstrap_samples, params.seed),
        "dev_balanced_accuracy": outcome.chosen["balanced_accuracy"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        for seed in given.seeds:
            runs = {
                variant: as_params(choose(given.preset, "sentence", [f"seed={seed}", *changes]))
                for variant, changes in VARIANTS.items()
            }
            tables = prepared(runs["preset"], Path(name))
            for variant in given.variants:
                about = {"preset": given.preset, "variant": variant, "seed": seed}
                print(json.dumps(about | measure(runs[variant], tables, Path(name))), flush=True)


if __name__ == "__main__":
    run_program(main)
