"""What the sentence model and its teacher share. Their windows are sentences, kept or dropped whole."""

import numpy as np
import torch
from torch import Tensor

from yofo.methods.gate_checks import gate_warnings
from yofo.methods.protocol import Figures, Guarantees, Selection
from yofo.methods.sentence.gate import SentenceGate, by_text, by_window, sentence_sizes
from yofo.methods.sentence.settings import SentenceSettings
from yofo.methods.thresholds import ThresholdMethod
from yofo.text.batch import Batch

_MOST_EXCESS = 0.03  # over s, before the texts count as too short


class SentenceMethod(ThresholdMethod):
    settings: SentenceSettings
    guarantees = Guarantees(
        "A prediction is computed from the marked sentences alone, but which are marked depends on "
        "the whole text.",
        certified=True,
    )
    unit = "sentence"

    def choose(
        self, gate: SentenceGate, states: Tensor, batch: Batch, sparsity: float | None
    ) -> tuple[Tensor, Tensor]:
        """From the gate's (text, sentence, state) logits, the choice and its log-odds, as (window, aspect)."""
        logits = gate.keep_logits(states, by_text(sentence_sizes(batch), batch))
        # The best sentence is always kept, or the prediction could rest on nothing.
        best = torch.zeros_like(logits, dtype=torch.bool).scatter_(1, logits.argmax(1, True), True)
        keep = (logits > self.threshold(sparsity).T) | best
        return by_window(keep, batch).float(), by_window(logits, batch)

    def warnings(self, dev: Figures) -> list[str]:
        settings = self.settings
        warnings = gate_warnings(dev, settings, "head_learning_rate", "cohesion_weight")
        if settings.threshold == "dev" and dev["sparsity"] > settings.sparsity + _MOST_EXCESS:
            warnings.append(
                f"The texts are too short for train.sparsity = {settings.sparsity:g}: one sentence of "
                f"each is already {dev['sparsity']:.0%} of the words. Raise train.sparsity, "
                "or choose words with the recipe word."
            )
        return warnings

    def random_mask(self, mask: Tensor, batch: Batch, random: np.random.Generator) -> Tensor:
        texts = mask.split(batch.window_counts)
        return torch.cat([rows.roll(int(random.integers(len(rows))), 0) for rows in texts])


def selection(depth: int, keep: Tensor, scores: Tensor, batch: Batch) -> Selection:
    """From values by (window, aspect)."""
    mask = keep[..., None] * batch.real[:, None]
    return Selection(depth, mask, scores[..., None].expand_as(mask))
