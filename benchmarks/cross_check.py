"""Our DR beside that of the package pyhighlights, as one JSON line a run.

Both get the same word vectors, sizes, batches, schedules and choice of threshold. Its network,
losses, optimiser and rule for the predictor's rate are its own.

    pip install pyhighlights==0.14.0
    YOFO_DATA_DIR=... python -m benchmarks.cross_check beer-small-appearance
"""

import argparse
import json
from pathlib import Path
from typing import Any

import lightning
import numpy as np
import pyhighlights
import torch
from cinnamon.registry import Registry
from pyhighlights.components.models.data import InputData
from pyhighlights.components.models.spp.implementations import (
    GRUBackbone,
    MLPPredictor,
    MLPSelector,
)
from pyhighlights.configurations.keys import GRU_DR

from benchmarks.in_process import job_for, prepared
from benchmarks.in_process import settings as settings_of
from pipeline.process.entry import run_program
from yofo.encoder.pretrained import load_pretrained
from yofo.evaluation.metrics import overlap_counts, word_scores
from yofo.methods.inference import predict
from yofo.paper.two_phase.readers import BiGru
from yofo.paper.two_phase.settings import TwoPhaseSettings
from yofo.registry import method_of
from yofo.run.params import Params
from yofo.runtime.text.pieces import Pieces
from yofo.runtime.text.words import Flags
from yofo.targets.metrics import balanced_accuracy
from yofo.text.batch import Batch, training_groups
from yofo.training.job import Job
from yofo.training.loop import Trainer, warm_up_then_decay
from yofo.training.step import MAX_GRADIENT_NORM

# pyhighlights reads one window a text.
_SETTINGS = ["train.method=dr", "train.long_texts=truncate", "train.checkpoint=last"]

Result = tuple[list[Flags], float]  # the test texts' rationales, and the balanced dev accuracy


def ours(job: Job, test: list[Pieces]) -> Result:
    outcome = Trainer(job, Path()).run()
    kept = [main.kept for main, *_ in predict(job.new_method(outcome.chosen_weights), test)]
    return kept, outcome.chosen["balanced_accuracy"]


def theirs(job: Job, test: list[Pieces]) -> Result:
    settings, labels = job.settings, job.train.labels.targets[:, 0].argmax(1)
    assert isinstance(settings, TwoPhaseSettings)
    torch.manual_seed(job.seed)
    model = _their_network(job.encoder_weights["embeddings.pieces"], settings)
    lengths = [text.length for text in job.train.texts]
    batches = [
        _their_batch([job.train.texts[index] for index in group], labels[group])
        for epoch in range(settings.epochs)
        for random in [np.random.default_rng([job.seed, 0, epoch])]
        for group in training_groups(lengths, settings.batch_size, random)
    ]
    lightning.Trainer(
        accelerator="cpu",
        max_epochs=1,
        barebones=True,
        gradient_clip_val=MAX_GRADIENT_NORM,
        callbacks=[_Schedules(settings, len(batches))],
    ).fit(model, torch.utils.data.DataLoader(batches, batch_size=None))  # type: ignore[arg-type]
    model.eval().requires_grad_(False)
    assert job.dev is not None
    dev_logits = np.concatenate([_word_logits(model, text) for text in job.dev.texts])
    threshold = np.quantile(dev_logits, 1 - settings.sparsity, method="lower")
    guesses = [_guess(model, text, threshold) for text in job.dev.texts]
    accuracy = balanced_accuracy(job.dev.labels.targets[:, 0].argmax(1), guesses)
    return [_word_logits(model, text) > threshold for text in test], accuracy


def _their_network(vectors: torch.Tensor, settings: TwoPhaseSettings) -> Any:
    model = Registry.from_key(GRU_DR)
    sizes = (*vectors.shape, BiGru.width // 2)
    model.selector_backbones[0] = GRUBackbone(*sizes, dropout_rate=settings.dropout)
    model.predictor_backbone = GRUBackbone(*sizes, dropout_rate=settings.dropout, layer_norm=False)
    model.selectors[0] = MLPSelector(BiGru.width, [])
    model.predictor = MLPPredictor(input_size=BiGru.width, hidden_sizes=[], num_classes=2)
    model.load_embeddings(vectors)
    _, sparsity, _ = model.losses
    sparsity.coefficient, sparsity.loss.threshold = settings.sparsity_weight, settings.sparsity
    return model


class _Schedules(lightning.Callback):
    def __init__(self, settings: TwoPhaseSettings, steps: int) -> None:
        self.settings, self.steps = settings, steps

    def on_train_batch_start(self, trainer: Any, model: Any, batch: Any, step: int) -> None:
        rate = self.settings.learning_rate * warm_up_then_decay(step, self.steps)
        for group in trainer.optimizers[0].param_groups:
            group["lr"] = rate
        model.predictor_rates = dict.fromkeys(model.predictor_rates, rate)
        ramp = step / self.steps if self.settings.contiguity_ramp else 1
        model.losses[-1].coefficient = self.settings.contiguity_weight * ramp


def _their_batch(texts: list[Pieces], labels: Any = (0,)) -> Any:
    batch = Batch.of(texts)
    counts = batch.words.max(1, keepdim=True).values + 1
    words = (torch.arange(int(counts.max())) < counts).float()
    return InputData(
        features=batch.ids,
        mask=words,
        sample_ids=torch.arange(len(texts)),
        y_true=torch.as_tensor(labels),
        highlight_true=torch.full_like(words, -1),  # no gold
        word_ids=batch.words,
        attention_mask=batch.real.float(),
    )


def _word_logits(model: Any, text: Pieces) -> np.ndarray:
    """A word beyond the window is never kept."""
    logits, _ = model.select(_their_batch([text]), model.selectors[0], model.selector_backbone)
    seen = logits.diff().flatten().numpy()
    return np.pad(seen, (0, text.word_count - len(seen)), constant_values=-np.inf)


def _guess(model: Any, text: Pieces, threshold: float) -> int:
    batch, kept = _their_batch([text]), torch.from_numpy(_word_logits(model, text) > threshold)
    return int(model.predict(batch, kept[None, : batch.mask.shape[1]].float()).argmax())


def compare(params: Params) -> None:
    splits = prepared(params)
    job, test = job_for(params, splits), splits.tables["test"]
    splitter = params.train.splitter(
        method_of(params.train).starting_point(params.train, load_pretrained).tokenizer, job.config
    )
    for name, learn in ("pyhighlights", theirs), ("yofo", ours):
        kept, accuracy = learn(job, splitter.split(test.column("text")))
        scores = word_scores(overlap_counts(kept, test.word_flags("gold")))
        about = {"code": name, "seed": params.seed, "dev_balanced_accuracy": accuracy}
        print(json.dumps(about | scores), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    given = parser.parse_args()
    Registry.build(directory=Path(pyhighlights.__file__).parent)
    for seed in given.seeds:
        compare(settings_of(given.preset, None, f"seed={seed}", *_SETTINGS, *given.set))


if __name__ == "__main__":
    run_program(main)
