"""The settings that `yofo init --data` fits to a file's size and to the length of its texts."""

import math
import re

import numpy as np

from pipeline.config.presets import Choice, Preset
from yofo.encoder.hub import encoder_config
from yofo.settings import SMALL_ENCODER, FitSettings, Params
from yofo.text.sentences import sentence_edges

MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_SAMPLE = 500
_GATE_STEPS, _RETRAIN_STEPS = 1000, 150
_MOST_SPARSITY = 0.5
_ENGLISH = re.compile(r"\b(?:the|and|of|to|is|it|for|with|this|that|my|not|you|have)\b", re.I)


def own_preset(texts: list[str], params: Params) -> Preset:
    """`texts` are those of train, and `params` hold what the user has set."""
    few = "more than usual, since there are few rows"
    preset: Preset = {}
    if params.retrain.encoder == SMALL_ENCODER:
        preset["retrain.encoder"] = Choice(params.train.encoder)
        frozen = encoder_config(params.train.encoder).layers - 1
        preset["retrain.frozen_layers"] = Choice(frozen, "all but one, to save time")
    if (epochs := _epochs(len(texts), params.retrain, _RETRAIN_STEPS, 6)) > params.retrain.epochs:
        preset["retrain.epochs"] = Choice(epochs, few)
    if not params.train.certified:
        return preset
    cheap = params.train.frozen_layers is None
    if (
        cheap
        and (epochs := _epochs(len(texts), params.train, _GATE_STEPS, 60)) > params.train.epochs
    ):
        preset["train.epochs"] = Choice(epochs, few)
    # The best sentence is always kept, so the share has to have room for one.
    longest = params.train.longest_sentence
    while (
        share := _share_of_one_sentence(texts[:_SAMPLE], longest)
    ) > _MOST_SPARSITY and longest > 6:
        longest -= 2
    if longest < params.train.longest_sentence:
        preset["train.longest_sentence"] = Choice(longest, "the texts are short")
    if (needed := min(0.9, math.ceil(22 * share) / 20)) > params.train.sparsity:
        preset["train.sparsity"] = Choice(needed, "room for one sentence of these texts")
    return preset


def language_advice(texts: list[str], encoder: str) -> list[str]:
    sample = " ".join(text[:1000] for text in texts[:_SAMPLE])
    if encoder != SMALL_ENCODER or len(_ENGLISH.findall(sample)) > len(sample) / 200:
        return []
    return [
        "The encoder knows English only, and these texts do not look like it. For another "
        f"language, add --set train.encoder={MULTILINGUAL_ENCODER}"
    ]


def _epochs(rows: int, settings: FitSettings, steps: int, most: int) -> int:
    return min(most, math.ceil(steps / max(1, rows // settings.batch_size)))


def _share_of_one_sentence(texts: list[str], longest: int) -> float:
    edges = [sentence_edges(text, longest) for text in texts]
    return float(sum(np.diff(own).mean() for own in edges) / sum(own[-1] for own in edges))
