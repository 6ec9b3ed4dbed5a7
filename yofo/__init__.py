"""YOFO: a text classifier that learns from labels alone to mark the words that it rests on."""

from typing import TYPE_CHECKING, Any

from yofo.errors import UserError
from yofo.runtime.explanation import (
    AspectExplanation,
    Explanation,
    Explanations,
    LabelExplanation,
    ScoredSpan,
    WeightedWord,
)
from yofo.runtime.scored import ScoreExplanation
from yofo.themes.theme import Quote, Theme, Themes

if TYPE_CHECKING:
    from yofo.classifier import RationaleClassifier
    from yofo.rationalizer import Rationalizer
    from yofo.regressor import RationaleRegressor

__version__ = "0.1.0"
__all__ = [
    "AspectExplanation",
    "Explanation",
    "Explanations",
    "LabelExplanation",
    "Quote",
    "RationaleClassifier",
    "RationaleRegressor",
    "Rationalizer",
    "ScoreExplanation",
    "ScoredSpan",
    "Theme",
    "Themes",
    "UserError",
    "WeightedWord",
]


def __getattr__(name: str) -> Any:
    # Late, so that checking settings does not wait for torch.
    if name == "Rationalizer":
        from yofo.rationalizer import Rationalizer

        return Rationalizer
    if name == "RationaleClassifier":
        from yofo.classifier import RationaleClassifier

        return RationaleClassifier
    if name == "RationaleRegressor":
        from yofo.regressor import RationaleRegressor

        return RationaleRegressor
    raise AttributeError(f"module 'yofo' has no attribute {name!r}")
