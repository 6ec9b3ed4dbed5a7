"""Ways in which a gate fails while accuracy looks fine, told from dev labels alone."""

from yofo.settings import TrainSettings
from yofo.training.job import Point

_LEAST_DECISIVENESS = 0.25
_MOST_EXCESS = 0.03
_LEAST_STANDARD_ERRORS = 2
_LEAST_GAIN = 0.01  # a large dev split makes even a useless gain significant


def gate_warnings(figures: Point, settings: TrainSettings) -> list[str]:
    """`figures` are those of `dev_figures`."""
    warnings = []
    if figures["expected_share"] > (1 + settings.sparsity) / 2:
        warnings.append(
            f"The gate never drops: in training it keeps {figures['expected_share']:.0%} of the tokens, "
            f"and train.sparsity asks for {settings.sparsity:.0%}. Lower train.gate_bias (now {settings.gate_bias:g}), "
            f"or raise train.sparsity_weight (now {settings.sparsity_weight:g}) "
            f"or train.head_learning_rate (now {settings.head_learning_rate:g})."
        )
    elif figures["decisiveness"] < _LEAST_DECISIVENESS:
        warnings.append(
            f"The gate is undecided: most tokens have about the same chance of being kept "
            f"(decisiveness {figures['decisiveness']:.2f} of 1), so noise chooses the training masks. "
            f"Raise train.gate_scale (now {settings.gate_scale:g}) or train.epochs (now {settings.epochs})"
            + (
                "."
                if settings.contiguity_term == "expected"
                else ", and set train.contiguity_term to expected."
            )
        )
    if (
        settings.certified
        and settings.threshold == "dev"
        and figures["sparsity"] > settings.sparsity + _MOST_EXCESS
    ):
        warnings.append(
            f"The texts are too short for train.sparsity = {settings.sparsity:g}: one sentence of each is "
            f"already {figures['sparsity']:.0%} of the words. Raise train.sparsity, lower "
            "train.longest_sentence, or choose words with the recipe stable."
        )
    shaping = "cohesion_weight" if settings.certified else "contiguity_weight"
    noise = _LEAST_STANDARD_ERRORS * figures["gain_standard_error"]
    if figures["gain_over_random"] <= max(noise, _LEAST_GAIN):
        warnings.append(
            "The mask serves the label no better than a random one of the same size: balanced dev accuracy is "
            f"{figures['balanced_accuracy']:.1%} with it and {figures['random_mask_balanced_accuracy']:.1%} at random. "
            f"Lower train.sparsity_weight (now {settings.sparsity_weight:g}) and train.{shaping} "
            f"(now {getattr(settings, shaping):g}), so that the classifier has a say before the mask sets."
        )
    return warnings
