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
from pipeline.entry import run_program
from pipeline.params_file import as_params, choose
from yofo.data.tables import Table
from yofo.evaluation.metrics import f1_interval, overlap_counts, word_scores
from yofo.model.inference import read
from yofo.model.network import Network
from yofo.model.pretrained import load_pretrained
from yofo.settings import Params
from yofo.text.pieces import PieceSplitter
from yofo.training.feed import Feed
from yofo.training.job import Examples
from yofo.training.labels import LabelColumn
from yofo.training.loop import Observer, Trainer
from yofo.training.team import Team

VARIANTS = {
    "preset": [],
    "one-label": ["train.other_aspects=[]", "train.graded=false"],
    "blind": ["train.gate_position=0", "train.gate_neighbours=0"],
}


def word_counts(network: Network, splitter: PieceSplitter, test: Table, cache: Path) -> np.ndarray:
    labels = LabelColumn(test.aspect, test.classes, test.column("label"))
    feed = Feed(Examples.of(test.column("text"), [labels], splitter))
    feed.cache_frozen_layers(network, cache, Team(), lambda done, total: None)
    readings = read(network, feed.examples.texts, batcher=feed.batch)
    return overlap_counts([main.kept for main, *_ in readings], test.word_flags("gold"))


def measure(params: Params, tables: list[Table], cache: Path) -> dict[str, object]:
    job, test = job_for(params, tables), tables[-1]
    outcome = Trainer(job, Team(), Observer(), cache).run()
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
