"""The candidates of the effort best: larger encoders, an NLI model and fine-tuning. Also how long they take."""

import time
from collections.abc import Iterator, Sequence
from functools import cache

import torch

from yofo.data.folds import Fold
from yofo.encoder.config import EncoderConfig
from yofo.encoder.hub import UnavailableModel, encoder_config
from yofo.encoder.language import LARGER_ENCODERS, MULTILINGUAL_ENCODER, SMALL_ENCODER
from yofo.errors import log
from yofo.methods.settings import TrainSettings, usual_depth
from yofo.training.learner import Candidate, Learner
from yofo.zero_shot.names import ENGLISH_TEACHER, MULTILINGUAL_TEACHER, kind_of

NLI_MODELS = {SMALL_ENCODER: ENGLISH_TEACHER, MULTILINGUAL_ENCODER: MULTILINGUAL_TEACHER}
_MOST_NLI_CLASSES = 8  # more are topics as a rule, and a statement cannot name them all
# As shares of the layers. Higher ones know more of the label, and less of where its evidence is.
_NLI_DEPTHS = 5 / 6, 2 / 3, 1 / 2
_TOP_SHARE = 0.5
_FINE_TUNING = {"frozen_layers": 0, "epochs": 3}
_MOST_TO_FINE_TUNE = 25e6  # weights in the layers, on a CPU
_EFFICIENCY = 0.55  # of an encoder, beside one large matrix product
_STATEMENT_PIECES = 8


def stronger_candidates(learner: Learner, usual: TrainSettings) -> list[Candidate]:
    """Each encoder's deepest candidate is its first, and stores what the others read."""
    encoders = [usual.encoder, LARGER_ENCODERS.get(usual.encoder)]
    if not usual.has_gate and len(learner.material.target.classes) <= _MOST_NLI_CLASSES:
        encoders.append(NLI_MODELS.get(usual.encoder))
    candidates = list[Candidate]()
    for name in filter(None, encoders):
        try:
            candidates += _of_encoder(learner, usual, name)
        except UnavailableModel as error:
            log.warning("Warning: The effort best does without %s. %s", name, error)
    return [one._replace(cost=multiplications(one)) for one in candidates if one.settings != usual]


def _of_encoder(learner: Learner, usual: TrainSettings, name: str) -> Iterator[Candidate]:
    config, given = encoder_config(name), dict(usual)

    def with_values(**values: object) -> Candidate:
        return Candidate(usual.model_copy(update={"encoder": name} | values))

    if (given["k"] or 0) > config.layers or (config.stock and given["frozen_layers"]):
        return
    is_frozen = not usual.has_gate and given["frozen_layers"] is None
    is_free = is_frozen and given["k"] is None
    if not usual.has_gate and kind_of(name) == "nli":
        depths = [max(1, round(share * config.layers)) for share in _NLI_DEPTHS]
        deepest, *others = dict.fromkeys(depths if is_free else [usual.depth(config.layers)])
        statement = given["statement"] or learner.material.statement
        yield with_values(k=deepest, statement=statement)._replace(other_depths=tuple(others))
        yield from (with_values(k=depth, statement=statement) for depth in others)
    elif name != usual.encoder:
        if is_free and not learner.material.target.link.independent:
            yield with_values()._replace(top_share=_TOP_SHARE)
        yield with_values()
    # A few hundred rows teach the layers too little for a fit on each fold to be worth its time.
    if is_frozen and not given["top_share"] and len(learner.material.folds) == 1:
        for depth in {usual_depth(config.layers), config.layers} if is_free else [given["k"]]:
            tuned = with_values(k=depth, **_FINE_TUNING)
            if learner.compute.device.type != "cpu" or multiplications(tuned) < _MOST_TO_FINE_TUNE:
                yield tuned


def multiplications(candidate: Candidate) -> float:
    """In the layers, for each word piece."""
    config, depth = _layers(candidate)
    return depth * config.hidden * (4 * config.hidden + 2 * config.feed_forward)


def title(candidate: Candidate) -> str:
    settings, (config, depth) = candidate.settings, _layers(candidate)
    parts = [
        settings.encoder.rstrip("/").rpartition("/")[2],
        f"{settings.depth(config.layers)} of {config.layers} layers",
        *["and the top layer"] * bool(candidate.top_share),
        *["fine-tuned"] * (settings.frozen_count(depth) < depth),
        *["beside a statement"] * bool(dict(settings).get("statement")),
    ]
    return ", ".join(parts)


def minutes(learner: Learner, candidates: Sequence[Candidate], fold: Fold) -> float:
    """About how long their layers take on these rows. Frozen candidates of one encoder share a pass."""
    material, passes = learner.material, dict[tuple[str, int], float]()
    usual = candidates[0].settings.model_copy(
        update={"encoder": material.encoder, "statement": "", "k": None}
    )
    texts = material.texts([*fold.learn, *fold.held_out])
    pieces = sum(text.length for text in learner.corpora(usual).pieces(texts))
    for number, one in enumerate(candidates, 1):
        settings, (_, depth) = one.settings, _layers(one)
        learns = settings.frozen_count(depth) < depth
        read = pieces + len(texts) * _STATEMENT_PIECES * bool(dict(settings).get("statement"))
        work = read * multiplications(one) * (3 * (settings.epochs or 1) if learns else 1)
        key = settings.encoder, number * learns
        passes[key] = max(passes.get(key, 0), work)
    rate = _multiplications_a_second(learner.compute.device) * usual.workers
    return sum(passes.values()) / rate / 60


def _layers(candidate: Candidate) -> tuple[EncoderConfig, int]:
    """The encoder's sizes, and how many of its layers run."""
    config = encoder_config(candidate.settings.encoder)
    return config, config.layers if candidate.top_share else candidate.settings.depth(config.layers)


@cache
def _multiplications_a_second(device: torch.device) -> float:
    matrix, seconds = torch.ones(1536, 1536, device=device), []
    for _ in range(3):
        started = time.perf_counter()
        (matrix @ matrix)[0, 0].item()  # reading a value waits for a GPU
        seconds.append(time.perf_counter() - started)
    return _EFFICIENCY * len(matrix) ** 3 / min(seconds)
