"""Ways in which a gate fails while accuracy looks fine, told from dev labels alone."""

from yofo.methods.protocol import Figures
from yofo.methods.settings import TrainSettings

_LEAST_DECISIVENESS = 0.25
_MOST_IN_ONE_PLACE = 0.75
_LEAST_STANDARD_ERRORS = 2
_LEAST_GAIN = 0.01  # a large dev split makes even a useless gain significant


def gate_warnings(
    dev: Figures, settings: TrainSettings, rate_key: str, shape_key: str
) -> list[str]:
    """The keys are those of the gate's learning rate, and of the penalty that shapes its mask."""

    values = settings.model_dump()

    def now(key: str) -> str:
        return f"train.{key} (now {values[key]:g})"

    warnings = []
    if dev["expected_share"] > (1 + settings.sparsity) / 2:
        warnings.append(
            f"The gate never drops: in training it keeps {dev['expected_share']:.0%} of the tokens, "
            f"and train.sparsity asks for {settings.sparsity:.0%}. Lower {now('gate_bias')}, "
            f"or raise {now('sparsity_weight')} or {now(rate_key)}."
        )
    elif dev["decisiveness"] < _LEAST_DECISIVENESS:
        sampled = values.get("contiguity_term") == "sampled"
        warnings.append(
            "The gate is undecided: most tokens have about the same chance of being kept "
            f"(decisiveness {dev['decisiveness']:.2f} of 1), so noise chooses the training masks. "
            f"Raise {now('gate_scale')} or {now('epochs')}"
            f"{', and set train.contiguity_term to expected' * sampled}."
        )
    return warnings + _of_the_mask(
        dev,
        f"train with another seed, or lower {now(shape_key)}",
        f"Lower {now('sparsity_weight')} and {now(shape_key)}, so that the classifier has a say before the mask sets.",
    )


def teacher_warnings(dev: Figures) -> list[str]:
    """For a gate that is taught, and so has no penalty to change."""
    return _of_the_mask(dev, "train with another seed", "Add labels, or use the recipe word.")


def _of_the_mask(dev: Figures, if_in_one_place: str, if_useless: str) -> list[str]:
    warnings = []
    if dev["place_share"] > max(_MOST_IN_ONE_PLACE, (1 + dev["sparsity"]) / 2):
        warnings.append(
            f"The gate has locked on to one place: {dev['place_share']:.0%} of the words that it keeps "
            f"lie in the same stretch of every text. Unless the evidence is always there, {if_in_one_place}."
        )
    noise = _LEAST_STANDARD_ERRORS * dev["gain_standard_error"]
    if dev["gain_over_random"] <= max(noise, _LEAST_GAIN):
        warnings.append(
            "The mask serves the label no better than a random one of the same size: balanced dev "
            f"accuracy is {dev['balanced_accuracy']:.1%} with it and "
            f"{dev['random_mask_balanced_accuracy']:.1%} at random. {if_useless}"
        )
    return warnings
