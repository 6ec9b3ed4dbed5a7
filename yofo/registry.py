"""Each method under its name, which `train.method` chooses it by."""

from typing import Any

import torch

from yofo.encoder.config import EncoderConfig
from yofo.errors import UserError
from yofo.methods.plain import Plain
from yofo.methods.protocol import Aspect, Method
from yofo.methods.sentence.model import Sentence
from yofo.methods.sentence.teacher import Teacher
from yofo.methods.settings import FitSettings, TrainSettings
from yofo.methods.word.model import Word
from yofo.paper.model import Yofo
from yofo.paper.taught.model import Taught
from yofo.paper.two_phase.dr import DR
from yofo.paper.two_phase.mcd import MCD
from yofo.paper.two_phase.mgr import MGR
from yofo.paper.two_phase.rnp import RNP

METHODS: dict[str, type[Method]] = {
    "yofo": Yofo,
    "taught": Taught,
    "word": Word,
    "sentence": Sentence,
    "sentence_teacher": Teacher,
    "plain": Plain,
    "rnp": RNP,
    "dr": DR,
    "mgr": MGR,
    "mcd": MCD,
}


def method_name(settings: FitSettings) -> str:
    return settings.method if isinstance(settings, TrainSettings) else "plain"


def method_of(settings: FitSettings) -> type[Method]:
    return METHODS[method_name(settings)]


def train_schemas() -> dict[str, type[TrainSettings]]:
    """The settings of each method that `train.method` can name."""
    return {
        name: method.Settings
        for name, method in METHODS.items()
        if issubclass(method.Settings, TrainSettings) and method is not Teacher
    }


def build_method(description: dict[str, Any]) -> Method:
    """The untrained method that the content of a yofo.json describes."""
    if (kind := METHODS.get(description["method"])) is None:
        raise UserError(
            f"This model's method is {description['method']!r}, which this YOFO does not have. "
            "Open it with the YOFO that trained it."
        )
    aspects = list(map(Aspect.described, description["aspects"]))
    settings = kind.Settings.model_validate(description["settings"])
    with torch.random.fork_rng(devices=[]):  # loading must not disturb the caller's random numbers
        return kind(settings, EncoderConfig(**description["encoder"]), aspects)
