"""Every recipe for a few steps on a tiny encoder, on some device, against the same on this CPU.

It downloads nothing, and needs none of the pipeline's tools:

    python -m yofo.self_test [DEVICE]
"""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from yofo.data.benchmarks.demo import generate
from yofo.devices import choose_device
from yofo.encoder.pretrained import load_pretrained
from yofo.errors import UserError
from yofo.methods.dataset import Dataset
from yofo.rationalizer import Rationalizer
from yofo.registry import method_of
from yofo.run.resolve import train_settings
from yofo.saving.folder import Model
from yofo.saving.record import TrainingRecord
from yofo.training.fit import in_this_process, make_jobs
from yofo.training.job import STEPS, Job, TrainerState

# It trains the jobs where they are to be tried.
Runner = Callable[..., dict[str, TrainerState]]  # (jobs, on_point=...)

_MODELS: dict[str, dict[str, Any]] = {
    "paper": {"recipe": "paper"},
    "stable": {"recipe": "stable"},
    "word": {"recipe": "word"},
    "sentence": {"recipe": "sentence", "reader_epochs": 1},
    "dr": {"method": "dr"},
}
_STEPS, _BATCH = 30, 16
# Each device draws other random numbers, so the runs that are compared draw none.
_EXACT = {"dropout": 0.0, "attention_dropout": 0.0, "gate_noise": 0.0, "precision": "float32"}
_MOST_LOSS_GAP, _MOST_PROBABILITY_GAP = 0.02, 0.01


class Result(NamedTuple):
    name: str
    texts_per_second: float  # in training with the usual noise and precision
    loss_gap: float  # the largest, as a share of the CPU's loss
    probability_gap: float  # the largest, of one trained model's answers on both devices

    @property
    def agrees(self) -> bool:
        return self.loss_gap <= _MOST_LOSS_GAP and self.probability_gap <= _MOST_PROBABILITY_GAP

    def __str__(self) -> str:
        return (
            f"{'ok' if self.agrees else 'MEND':<5}{self.name:<12}"
            f"{self.texts_per_second:,.0f} texts a second; the loss is within {self.loss_gap:.2%} "
            f"of the CPU's, and the probabilities within {self.probability_gap:.1e}"
        )


def self_test(device: torch.device, run: Runner, /, **shared: Any) -> list[Result]:
    """`run` trains, `device` explains, and `shared` holds `train` keys for every model."""
    rows = [row for row in generate(700, "service", 0.3, "self-test") if row.label]
    train, dev = (
        Dataset.of([row.text for row in part], [str(row.label) for row in part])
        for part in (rows[: _STEPS * _BATCH], rows[-32:])
    )
    with tempfile.TemporaryDirectory(prefix="yofo-") as folder:
        _save_tiny_encoder(Path(folder), train.texts)
        shared |= {"encoder": folder, "epochs": 1, "batch_size": _BATCH}
        exact, usual = dict[str, Job](), dict[str, Job]()
        load, tokenizers = cache(load_pretrained), {}
        for name, keys in _MODELS.items():
            usual |= make_jobs(name, train, dev, train_settings(**keys | shared), 0, load)
            settings = train_settings(**keys | shared | _EXACT)
            exact |= make_jobs(f"exact.{name}", train, dev, settings, 0, load)
            tokenizers[name] = method_of(settings).starting_point(settings, load).tokenizer
    clock: dict[str, list[tuple[float, float]]] = defaultdict(list)
    tried = run(exact | usual, on_point=partial(_note_time, clock))
    with in_this_process(torch.device("cpu")) as on_cpu:
        wanted = on_cpu.run(exact)

    def result(name: str) -> Result:
        (first, started), *_, (last, ended) = clock[name]
        titles = [title for title in exact if title.startswith(f"exact.{name}")]  # and its teacher
        job, weights = exact[titles[-1]].after(wanted), wanted[titles[-1]].chosen_weights
        model = Model(job.new_method(weights), tokenizers[name], TrainingRecord())
        return Result(
            name,
            (last - first) * _BATCH / (ended - started),
            max(_loss_gap(tried[title], wanted[title]) for title in titles),
            _probability_gap(model, dev.texts, device),
        )

    return list(map(result, _MODELS))


def report(results: list[Result]) -> None:
    print(*results, sep="\n", flush=True)
    if wrong := [result.name for result in results if not result.agrees]:
        raise UserError(
            f"This device computes {', '.join(wrong)} otherwise than the CPU. Install a build of "
            "torch that suits it and its driver, or set train.device to cpu."
        )


def _note_time(
    clock: dict[str, list[tuple[float, float]]], name: str, curve: str, point: Any
) -> None:
    if curve == STEPS:
        clock[name].append((point["step"], time.perf_counter()))


def _loss_gap(tried: TrainerState, wanted: TrainerState) -> float:
    pairs = zip(tried.curves[STEPS], wanted.curves[STEPS], strict=True)
    return max(abs(a["loss"] / b["loss"] - 1) for a, b in pairs)


def _probability_gap(model: Model, texts: Sequence[str], device: torch.device) -> float:
    def probabilities(where: torch.device) -> torch.Tensor:
        model.method.to(where)
        explained = Rationalizer(model, "float32").explain(texts)
        return torch.tensor([[*one.aspects["label"].probabilities.values()] for one in explained])

    gap = (probabilities(torch.device("cpu")) - probabilities(device)).abs().max().item()
    Rationalizer(model).explain(texts)  # in the device's usual precision, which has to run too
    return gap


def _save_tiny_encoder(folder: Path, texts: Sequence[str]) -> None:
    specials, cutter = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"], pre_tokenizers.BertPreTokenizer()
    words = sorted({word for text in texts for word, _ in cutter.pre_tokenize_str(text.lower())})
    numbers = {word: number for number, word in enumerate(specials + words)}
    tokenizer = Tokenizer(models.WordPiece(numbers, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), cutter
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    transformers.logging.disable_progress_bar()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4}
    config = transformers.AutoConfig.for_model(
        "bert", vocab_size=len(numbers), num_hidden_layers=4, **sizes
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)


def main() -> None:
    try:
        device = choose_device(*sys.argv[1:2])
        print(f"torch {torch.__version__} on {device}", flush=True)
        with in_this_process(device) as compute:
            report(self_test(device, compute.run))
    except UserError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
