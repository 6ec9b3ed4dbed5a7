"""What a model says about a text."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ScoredSpan:
    """Whole words, as `text[start:end]`, with the score of the best of them."""

    start: int
    end: int
    score: float


@dataclass(frozen=True)
class AspectExplanation:
    label: str
    probability: float
    spans: tuple[ScoredSpan, ...]
    # One entry per whitespace-separated word.
    word_scores: tuple[float, ...]
    drop_layers: tuple[int | None, ...]  # None where it is kept, 0 where it was never read
    probabilities: dict[str, float] = field(default_factory=dict)  # of every class


@dataclass(frozen=True)
class Explanation:
    text: str
    aspects: dict[str, AspectExplanation]
    truncated: bool = False  # the model read only the start of the text
    certified: bool = False  # each prediction is computed from the text of its spans alone

    def to_dict(self) -> dict[str, Any]:
        """One line of `yofo explain --format jsonl`."""
        aspects = {
            name: {
                "label": found.label,
                "probability": found.probability,
                "spans": [vars(s).copy() for s in found.spans],
            }
            for name, found in self.aspects.items()
        }
        return {
            "text": self.text,
            "aspects": aspects,
            "truncated": self.truncated,
            "certified": self.certified,
        }
