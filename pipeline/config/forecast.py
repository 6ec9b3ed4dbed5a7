"""Roughly how long a run will take, from its arithmetic and a short test of this machine."""

import time
from collections.abc import Sequence

import numpy as np

from pipeline.config.sections import Params
from yofo.encoder.hub import encoder_config
from yofo.methods.settings import FitSettings

_BYTES_PER_PIECE = 4
_EFFICIENCY = 0.6  # of the bare matrix products' speed, as measured on whole stages
_TRAINING_PASS = 4  # a trained layer's cost over a frozen one's
_PROBE_PASSES = 14  # what faithfulness reads, in whole texts
_USUAL_SHARE = 0.3  # of rationales whose length fits their text
_EPOCHS_WITH_PATIENCE = 5
_START_UP_SECONDS = 200
_SAMPLE_ROWS = 2000


def forecast(params: Params, train: Sequence[str], dev: Sequence[str], test: Sequence[str]) -> str:
    speed = _flops_per_second()
    model, rest = (work / speed for work in _work(params, train, dev, test))
    words = (
        f"On this machine's CPUs, expect the model in about {_roughly(model + _START_UP_SECONDS / 4)} "
        f"and the report in about {_roughly(model + rest + _START_UP_SECONDS)}; a GPU is faster."
    )
    rows = _SAMPLE_ROWS if len(train) > 1.5 * _SAMPLE_ROWS else max(4, len(train) // 3)
    if not params.prepare.max_rows or params.prepare.max_rows > _SAMPLE_ROWS:
        words += f" To train on a sample, set prepare.max_rows in params.yaml, say to {rows}."
    return words


def _work(
    params: Params, train: Sequence[str], dev: Sequence[str], test: Sequence[str]
) -> tuple[float, float]:
    """Floating-point operations up to the trained model, and after it."""
    own, held, last = (
        sum(len(text.encode()) for text in texts) / _BYTES_PER_PIECE for texts in (train, dev, test)
    )
    per_text = own / len(train)
    probed = min(params.evaluate.faithfulness_texts, len(test or dev)) * per_text
    reading = sum(params.train.flops())
    extract = reading * (
        own * (not params.extract.skip_train) + held + last + _PROBE_PASSES * probed
    )
    rows = min(len(train), params.retrain.max_rows or len(train))
    share = params.train.fixed_share or _USUAL_SHARE
    texts = 1 + 2 * share + params.retrain.complement * (1 - share)
    yardsticks = 0 if params.retrain.skip else texts * _fit(params.retrain, rows, per_text, held)
    model = sum(
        _fit(one, len(train), per_text, held) for one in params.train.candidates(train).values()
    )
    embedding = 0.0
    if params.train.weights_source == params.train.encoder:
        encoder = encoder_config(params.train.encoder)
        embedding = encoder.layers * encoder.layer_flops(int(per_text)) * (own + held + last)
    return model, extract + yardsticks + embedding


def _fit(settings: FitSettings, rows: int, per_text: float, dev: float) -> float:
    epochs = min(settings.epochs, (settings.max_steps or np.inf) * settings.batch_size / rows)
    epochs = min(epochs, _EPOCHS_WITH_PATIENCE) if settings.schedule.patience else epochs
    frozen, trained = settings.flops()
    pieces = rows * per_text
    return frozen * (pieces + dev) + trained * epochs * (_TRAINING_PASS * pieces + dev)


def _flops_per_second() -> float:
    rows, weights = np.ones((2048, 384), np.float32), np.ones((384, 1536), np.float32)
    seconds = []
    for _ in range(10):
        started = time.perf_counter()
        np.matmul(rows, weights)
        seconds.append(time.perf_counter() - started)
    return _EFFICIENCY * 2 * len(rows) * weights.size / min(seconds)  # the least disturbed


def _roughly(seconds: float) -> str:
    minutes = max(1, round(seconds / 60))
    if minutes >= 120:
        return f"{round(minutes / 30) / 2:g} hours"
    return f"{minutes if minutes < 15 else 5 * round(minutes / 5)} minute{'s' * (minutes > 1)}"
