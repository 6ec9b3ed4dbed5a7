"""The recipe `auto`: `word` for short texts, and `sentence` for long ones unless it costs accuracy.

It is no method, since what it trains and saves is one of those two.
"""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import model_serializer

from yofo.methods.sentence.settings import SentenceSettings, sentence_share
from yofo.methods.settings import FitSettings, Flops, TrainSettings
from yofo.methods.word.settings import WordSettings

_MOST_COST = 0.02  # of balanced dev accuracy


class AutoSettings(WordSettings, SentenceSettings):
    """It has the keys of both. One that is null takes each candidate's own value."""

    _word: TrainSettings
    _sentence: TrainSettings
    _given: frozenset[str]

    @classmethod
    def of(cls, word: TrainSettings, sentence: TrainSettings, given: dict[str, Any]) -> Self:
        auto = cls.model_validate(dict(sentence) | dict(word) | {"recipe": "auto"})
        auto._word, auto._sentence, auto._given = word, sentence, frozenset(given)
        return auto

    @model_serializer
    def _agreed_values(self) -> dict[str, Any]:
        word, sentence = dict(self._word), dict(self._sentence)
        alike = {k: v if sentence.get(k, v) == v else None for k, v in (sentence | word).items()}
        return alike | {"recipe": "auto"}

    def check(self, aspects: int = 1) -> None:
        self._word.check(aspects)
        self._sentence.check(aspects)

    def flops(self, aspects: int = 1) -> Flops:
        return self._word.flops(aspects)

    def fitted_to(self, texts: Sequence[str]) -> dict[str, tuple[object, str]]:
        return {}  # each candidate is fitted when it is trained

    def candidates(self, texts: Sequence[str]) -> dict[str, FitSettings]:
        chosen = [self._word] if self._are_short(texts) else [self._word, self._sentence]
        return {one.recipe: self._fitted(one, texts) for one in chosen}  # type: ignore[attr-defined]

    def choose(self, texts: Sequence[str], accuracies: dict[str, float]) -> tuple[str, str]:
        if "sentence" not in accuracies:
            share = sentence_share(texts, self.longest_sentence)
            why = f"the texts are short, and one sentence is already {share:.0%} of the words"
            return "word", f"auto chose word: {why}."
        word, sentence = accuracies["word"], accuracies["sentence"]
        name = "sentence" if word - sentence <= _MOST_COST + 1e-9 else "word"
        return name, (
            f"auto chose {name}: the texts are long, and sentence costs "
            f"{'no more' if name == 'sentence' else 'more'} than {100 * _MOST_COST:g} points of "
            f"balanced dev accuracy ({sentence:.1%}, against word's {word:.1%})."
        )

    def _are_short(self, texts: Sequence[str]) -> bool:
        """Whether the share to keep has no room for a whole sentence."""
        return sentence_share(texts, self.longest_sentence) > self._sentence.sparsity

    def _fitted(self, one: TrainSettings, texts: Sequence[str]) -> FitSettings:
        changes = {k: v for k, (v, _) in one.fitted_to(texts).items() if k not in self._given}
        return one.model_copy(update=changes)
