"""YOFO: a text classifier that learns from labels alone to mark the words that it rests on."""

from typing import TYPE_CHECKING, Any

from yofo.errors import UserError
from yofo.explanation import AspectExplanation, Explanation, ScoredSpan, WeightedWord

if TYPE_CHECKING:
    from yofo.rationalizer import Rationalizer

__version__ = "0.1.0"
__all__ = [
    "AspectExplanation",
    "Explanation",
    "Rationalizer",
    "ScoredSpan",
    "UserError",
    "WeightedWord",
]


def __getattr__(name: str) -> Any:
    # Late, so that checking settings does not wait for torch.
    if name == "Rationalizer":
        from yofo.rationalizer import Rationalizer

        return Rationalizer
    raise AttributeError(f"module 'yofo' has no attribute {name!r}")
