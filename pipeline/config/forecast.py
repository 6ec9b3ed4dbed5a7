"""Roughly how long a run will take, from its arithmetic and a short test of this machine."""

import time
from collections.abc import Sequence

import numpy as np

from pipeline.config.sections import Params
from yofo.data.sources import source_of
from yofo.encoder.hub import encoder_config
from yofo.methods.settings import FitSettings, Task

_BYTES_PER_PIECE = 4
_EFFICIENCY = 0.6  # of the bare matrix products' speed, as measured on whole stages
_TRAINING_PASS = 4  # a trained layer's cost over a frozen one's
_PROBE_PASSES = 14  # what faithfulness reads, in whole texts
_USUAL_SHARE = 0.3  # of rationales whose length fits their text
_EPOCHS_WITH_PATIENCE = 5
_STEP_FLOPS = 1e9  # what the time would compute that any step takes beside its layers
_START_UP_SECONDS = 110
_SAMPLE_ROWS = 2000


def forecast(params: Params, task: Task, dev: Sequence[str], test: Sequence[str]) -> str:
    speed, train = _flops_per_second(), task.texts
    model, rest = (work / speed for work in _work(params, task, dev, test))
    words = (
        f"On this machine's CPUs, expect the model in about {_roughly(model + _START_UP_SECONDS / 3)} "
        f"and the report in about {_roughly(model + rest + _START_UP_SECONDS)}; a GPU is faster."
    )
    rows = _SAMPLE_ROWS if len(train) > 1.5 * _SAMPLE_ROWS else max(4, len(train) // 3)
    if not params.prepare.max_rows or params.prepare.max_rows > _SAMPLE_ROWS:
        words += f" To train on a sample, set prepare.max_rows in params.yaml, say to {rows}."
    return words


def _work(
    params: Params, task: Task, dev: Sequence[str], test: Sequence[str]
) -> tuple[float, float]:
    """Floating-point operations up to the trained model, and after it."""
    train = task.texts
    own, held, last = (
        sum(len(text.encode()) for text in texts) / _BYTES_PER_PIECE for texts in (train, dev, test)
    )
    per_text = own / len(train)
    probed = min(params.evaluate.faithfulness_texts, len(test or dev)) * per_text
    reading = sum(params.train.flops())
    extract = reading * (
        own * (not params.extract.skip_train) + held + last + _PROBE_PASSES * probed
    )
    rows, retrain = min(len(train), params.retrain.max_rows or len(train)), params.retrain
    share = params.train.fixed_share or _USUAL_SHARE
    views = [] if retrain.skip else [1, share, share, *[1 - share] * retrain.complement]
    classifiers = sum(_fit(retrain, rows, view * per_text, view * held) for view in views)
    aspects = 1 + len(params.train.other_columns(source_of(params.prepare).rated))
    model = sum(
        _fit(one, len(train), per_text, held, aspects)
        for candidate in params.train.candidates(task).values()
        for one in filter(None, [candidate.teacher(), candidate])
    )
    embedding = 0.0
    if params.train.weights_source == params.train.encoder:
        encoder = encoder_config(params.train.encoder)
        # The full-text classifier may have encoded train and dev already.
        shared = views and rows == len(train) and retrain.encoder == params.train.encoder
        shared = shared and retrain.frozen_count(encoder.layers) == encoder.layers
        pieces = last if shared else own + held + last
        embedding = encoder.layers * encoder.layer_flops(int(per_text)) * pieces
    return model, extract + classifiers + embedding


def _fit(settings: FitSettings, rows: int, per_text: float, dev: float, aspects: int = 1) -> float:
    epochs = min(settings.passes(rows), (settings.max_steps or np.inf) * settings.batch_size / rows)
    epochs = min(epochs, _EPOCHS_WITH_PATIENCE) if settings.schedule.patience else epochs
    frozen, trained = settings.flops(aspects)
    pieces, steps = rows * per_text, epochs * rows / settings.batch_size
    passes = trained * epochs * (_TRAINING_PASS * pieces + dev)
    return frozen * (pieces + dev) + passes + steps * _STEP_FLOPS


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
