"""The settings that `yofo init --data` fits to a file's size and to the length of its texts."""

import math
import re

from pipeline.config.presets import Choice, Preset
from pipeline.config.sections import Params
from yofo.encoder.hub import encoder_config
from yofo.methods.recipes import SMALL_ENCODER

MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_SAMPLE = 500
_RETRAIN_STEPS, _MOST_EPOCHS = 150, 6
_ENGLISH = re.compile(r"\b(?:the|and|of|to|is|it|for|with|this|that|my|not|you|have)\b", re.I)


def own_preset(texts: list[str], params: Params) -> Preset:
    """`texts` are those of train, and `params` hold what the user has set."""
    preset: Preset = {}
    if params.retrain.encoder == SMALL_ENCODER:
        preset["retrain.encoder"] = Choice(params.train.encoder)
        frozen = encoder_config(params.train.encoder).layers - 1
        preset["retrain.frozen_layers"] = Choice(frozen, "all but one, to save time")
    steps = max(1, len(texts) // params.retrain.batch_size)
    if (epochs := min(_MOST_EPOCHS, math.ceil(_RETRAIN_STEPS / steps))) > params.retrain.epochs:
        preset["retrain.epochs"] = Choice(epochs, "more than usual, since there are few rows")
    return preset | {f"train.{k}": Choice(*v) for k, v in params.train.fitted_to(texts).items()}


def language_advice(texts: list[str], encoder: str) -> list[str]:
    sample = " ".join(text[:1000] for text in texts[:_SAMPLE])
    if encoder != SMALL_ENCODER or len(_ENGLISH.findall(sample)) > len(sample) / 200:
        return []
    return [
        "The encoder knows English only, and these texts do not look like it. For another "
        f"language, add --set train.encoder={MULTILINGUAL_ENCODER}"
    ]
