"""Recipes: named sets of `train` values. A key that a recipe leaves out has its field's default."""

from typing import NamedTuple

SMALL_DEPTH = 6


class Recipe(NamedTuple):
    defining: dict[str, object]  # a run that overrides one of these does not bear the recipe's name
    tuned: dict[str, object]
    deep: dict[str, object] | None = None  # replace tuned values on more than SMALL_DEPTH layers

    @property
    def values(self) -> dict[str, object]:
        return self.defining | self.tuned


RECIPES = {
    # The model as its authors describe it. What they leave open suits little data.
    "paper": Recipe(
        defining={
            "gates": "all",
            "unit": "piece",
            "context": "text",
            "mask": "post_softmax",
            "pooling": "cls",
            "gate_scale": 1.0,
            "gate_smoothing": 1,
            "contiguity_term": "sampled",
            "contiguity_ramp": False,
        },
        tuned={
            "gate_bias": 3.0,  # from MARE's 10, a gate does not move within a short run
            "gate_delay": 0.0,
            "sparsity_weight": 1.0,
            "contiguity_weight": 3.0,
            "max_length": 256,
            "long_texts": "truncate",
            "epochs": 3,
            "batch_size": 8,  # the gate needs some 800 steps to settle on whole phrases
            "learning_rate": 1.5e-4,  # at 4e-4, some runs learn no gate
            "head_learning_rate": 1e-3,
            "dropout": 0.0,
            "checkpoint": "last",
        },
        deep={
            "gate_delay": 0.2,  # BERT's classifier needs some 170 steps to learn, and a gate sets in 30
            "contiguity_weight": 4.0,
            "epochs": 2,
            "learning_rate": 1e-4,
            "head_learning_rate": 5e-4,
        },
    ),
    # The same model, changed so that its gate learns from a few thousand texts on a CPU.
    "stable": Recipe(
        defining={
            "gates": "selecting",
            "unit": "piece",
            "context": "text",
            "mask": "renormalised",
            "pooling": "mean",
            "contiguity_term": "expected",
        },
        tuned={},
    ),
    # Frozen layers gather context, and then the words vote: quick, and good on short texts.
    "word": Recipe(
        defining={"frozen_layers": None},
        tuned={
            "other_aspects": "all",
            "graded": True,
            "checkpoint": "last",  # an epoch at a high rate can win on dev, and mark much worse
            "epochs": 4,
            "batch_size": 32,
            "head_learning_rate": 1e-3,
        },
    ),
    # A quick gate chooses whole sentences, and the encoder reads those alone: that is a certificate.
    "sentence": Recipe(
        defining={"unit": "sentence", "context": "sentence", "frozen_layers": None},
        tuned={
            "other_aspects": "all",
            "graded": True,
            "checkpoint": "last",
            "dropout": 0.2,
            "gate_scale": 1.0,
            "sparsity_weight": 1.0,
            "max_length": 128,
            "epochs": 8,
            "batch_size": 32,
            "learning_rate": 2e-4,
            "head_learning_rate": 1e-3,
            # These count when another unit or context makes it the paper's model.
            "d": 0,
            "gate_smoothing": 1,
            "contiguity_weight": 0.0,
            "contiguity_ramp": False,
        },
    ),
    # One of the last two, which is chosen in training.
    "auto": Recipe(defining={}, tuned={}),
}

# The keys whose value depends on the recipe. params.yaml has them as null, unless they are set.
RECIPE_KEYS = list(dict.fromkeys(key for recipe in RECIPES.values() for key in recipe.values))
