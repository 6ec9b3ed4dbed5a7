"""Presets: named sets of params.yaml values, each with a word on where it comes from."""

from typing import NamedTuple

from yofo.methods.recipes import SMALL_ENCODER


class Choice(NamedTuple):
    value: object
    origin: str = ""


Preset = dict[str, Choice]

_PAPER, _MARE, _GUESS = "the paper's", "MARE's", "our guess"
_GOLD_SHARE = "the published share of gold words"
_BEER_SHARES = {"appearance": 0.185, "aroma": 0.156, "palate": 0.124}
_HOTEL_SHARES = {"location": 0.085, "service": 0.115, "cleanliness": 0.089}
_BERT = "google-bert/bert-base-uncased"
_E5 = "intfloat/e5-small-v2"

_DEMO: Preset = {
    "train.encoder": Choice(SMALL_ENCODER),
    "train.sparsity": Choice(0.25, "about one sentence in four"),
    "train.k": Choice(5),
    "train.frozen_layers": Choice(4),
    "train.learning_rate": Choice(4e-4),
    "train.sparsity_weight": Choice(1.0),
    "train.contiguity_weight": Choice(1.0),
    "retrain.frozen_layers": Choice(5),
    "retrain.learning_rate": Choice(4e-4),
}

# Whole texts through twelve layers would take most of a run on a large file.
_LIGHT_RETRAIN: Preset = {
    "retrain.encoder": Choice(SMALL_ENCODER),
    "retrain.frozen_layers": Choice(5),
    "retrain.learning_rate": Choice(4e-4),
}

_HOTEL: Preset = {
    "train.longest_sentence": Choice(18, "hotel rationales are phrases"),
    "train.other_aspects": Choice([], "the ratings move together, and take each other's sentences"),
    "train.gate_position": Choice(0.0, "training texts start with a title, and others need not"),
    "train.gate_neighbours": Choice(0),
    "train.length_pull": Choice(8.0, "holds a small share on short texts"),
}

# What `yofo init --data` starts from.
OWN_DATA_PRESET: Preset = {
    "prepare.source": Choice("file"),
    "prepare.balance": Choice(False, "the loss weights the classes"),
    "prepare.dev_share": Choice(0.1),
    "prepare.first_sentence_view": Choice(False),
    "train.recipe": Choice("sentence"),
    "train.gate_position": Choice(0.0, "later texts may be laid out otherwise"),
    "train.gate_neighbours": Choice(0, "they would tell the gate which sentence is the first"),
    "retrain.learning_rate": Choice(4e-4),
    "retrain.max_rows": Choice(2000, "they are yardsticks, and would take longer than the model"),
}


def _small(source: str, aspect: str, share: float) -> Preset:
    return {
        "prepare.source": Choice(source),
        "prepare.aspect": Choice(aspect),
        "train.recipe": Choice("sentence"),
        "train.sparsity": Choice(share, _GOLD_SHARE),
        "retrain.encoder": Choice(_E5),
        "retrain.learning_rate": Choice(3e-4),
    }


def _paper_beer(aspect: str, share: float, weight: float) -> Preset:
    return {
        "prepare.source": Choice("beer", _PAPER),
        "prepare.aspect": Choice(aspect),
        "train.recipe": Choice("paper"),
        "train.encoder": Choice(_BERT, _MARE),
        "train.sparsity": Choice(share, _MARE),
        "train.k": Choice(9, _MARE),
        "train.d": Choice(1, f"{_GUESS}; a cliff is the same for every d"),
        "train.decay": Choice("cliff", _PAPER),
        "train.threshold": Choice("dev", f"{_GUESS}; 0.5 is the gate's own choice"),
        "train.gates": Choice("all", _PAPER),
        "train.unit": Choice("piece", _PAPER),
        "train.mask": Choice("post_softmax", _PAPER),
        "train.pooling": Choice("cls", _GUESS),
        "train.gate_bias": Choice(10.0, _MARE),
        "train.gate_scale": Choice(1.0, _PAPER),
        "train.gate_smoothing": Choice(1, _PAPER),
        "train.gate_noise": Choice(1.0, _PAPER),
        "train.sparsity_term": Choice("layerwise", _PAPER),
        "train.sparsity_weight": Choice(weight, f"{_MARE}, whose code in effect runs with 1"),
        "train.contiguity_term": Choice("sampled", _PAPER),
        "train.contiguity_weight": Choice(weight, _MARE),
        "train.contiguity_ramp": Choice(False, _PAPER),
        "train.frozen_layers": Choice(0, _GUESS),
        "train.max_length": Choice(256, _MARE),
        "train.long_texts": Choice("truncate", _MARE),
        "train.epochs": Choice(5, _MARE),
        "train.batch_size": Choice(64, _MARE),
        "train.learning_rate": Choice(3e-5, _MARE),
        "train.head_learning_rate": Choice(3e-5, _MARE),
        "train.dropout": Choice(0.1, _GUESS),
        "train.attention_dropout": Choice(0.1, _GUESS),
        "retrain.encoder": Choice(_BERT, _GUESS),
        "retrain.frozen_layers": Choice(0, _GUESS),
        "retrain.pooling": Choice("cls", _GUESS),
        "retrain.max_length": Choice(256, _GUESS),
        "retrain.long_texts": Choice("truncate", _GUESS),
        "retrain.epochs": Choice(3, _GUESS),
        "retrain.batch_size": Choice(64, _GUESS),
        "retrain.learning_rate": Choice(3e-5, _GUESS),
        "retrain.head_learning_rate": Choice(3e-5, _GUESS),
        "retrain.dropout": Choice(0.1, _GUESS),
        "retrain.attention_dropout": Choice(0.1, _GUESS),
    }


def _paper_hotel(aspect: str, share: float) -> Preset:
    """No settings are known for hotel, so those that MARE has for beer are a guess here."""
    like_beer = {
        key: Choice(value, f"{_GUESS}, from beer" if origin.startswith(_MARE) else origin)
        for key, (value, origin) in _paper_beer(aspect, share, 3.0).items()
    }
    return like_beer | {
        "prepare.source": Choice("hotel", _PAPER),
        "train.sparsity": Choice(share, _GOLD_SHARE),
    }


PRESETS: dict[str, Preset] = {
    "demo": _DEMO,
    **{
        f"beer-small-{name}": _small("beer-small", name, share)
        for name, share in _BEER_SHARES.items()
    },
    "hotel-small-cleanliness": _small("hotel-small", "cleanliness", _HOTEL_SHARES["cleanliness"])
    | _HOTEL
    | _LIGHT_RETRAIN,
    "movies": _small("movies", "sentiment", 0.2)
    | {"train.sparsity": Choice(0.2, _GUESS)}
    | _LIGHT_RETRAIN,
    "paper-beer-appearance": _paper_beer("appearance", 0.19, 0.7),
    "paper-beer-aroma": _paper_beer("aroma", 0.16, 3.0),
    "paper-beer-palate": _paper_beer("palate", 0.13, 3.0),
    **{f"paper-hotel-{name}": _paper_hotel(name, share) for name, share in _HOTEL_SHARES.items()},
}

# What a preset changes when it is used with another recipe than its own.
FOR_RECIPE: dict[tuple[str, str], Preset] = {
    **{(name, "sentence"): {"train.k": Choice(None)} for name in PRESETS},
    **{(name, "stable"): {"train.encoder": Choice(_E5)} for name in PRESETS if "-small-" in name},
}
