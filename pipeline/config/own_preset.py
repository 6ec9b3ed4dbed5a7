"""The settings that `yofo init --data` fits to a file's language, size and length of texts."""

import re

from pipeline.config.presets import Choice, Preset
from pipeline.config.sections import Params
from yofo.encoder.hub import encoder_config
from yofo.methods.recipes import SMALL_ENCODER

MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_SAMPLE = 500
_RETRAIN_CHARACTERS, _RETRAIN_ROWS = 4_000_000, 2000  # the classifiers get whichever is more
_ENGLISH = re.compile(
    r"\b(?:the|and|of|to|is|it|for|with|this|that|my|not|you|have|was|very|but|how|what|can)\b",
    re.I,
)


def encoder_for(texts: list[str]) -> Preset:
    """The default encoder knows English alone."""
    sample = " ".join(text[:1000] for text in texts[:_SAMPLE])
    if len(_ENGLISH.findall(sample)) > len(sample) / 200:
        return {}
    return {"train.encoder": Choice(MULTILINGUAL_ENCODER, "the texts do not look like English")}


def own_preset(texts: list[str], params: Params) -> Preset:
    """`texts` are those of train, and `params` hold what the user has set."""
    preset: Preset = {}
    if params.retrain.encoder == SMALL_ENCODER:
        # The classifiers run on the project's own layers alone.
        same = not encoder_config(params.train.encoder).stock
        other = MULTILINGUAL_ENCODER if encoder_for(texts) else SMALL_ENCODER
        preset["retrain.encoder"] = Choice(params.train.encoder if same else other)
    rows = max(_RETRAIN_ROWS, _RETRAIN_CHARACTERS * len(texts) // sum(map(len, texts)))
    if rows < len(texts):
        preset["retrain.max_rows"] = Choice(rows, "more would take them longer than the model")
    return preset | {f"train.{k}": Choice(*v) for k, v in params.train.fitted_to(texts).items()}
