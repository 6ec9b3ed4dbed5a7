"""The recipe `auto`: `word` for short texts, and `sentence` for long ones unless it costs accuracy.

It is no method, since what it trains and saves is one of those two.
"""

from typing import Any, Self

from pydantic import model_serializer

from yofo.methods.sentence.settings import SentenceSettings, sentence_share
from yofo.methods.settings import FitSettings, Flops, Task, TrainSettings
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

    def fitted_to(self, task: Task) -> dict[str, tuple[object, str]]:
        return {}  # each candidate is fitted when it is trained

    def candidates(self, task: Task) -> dict[str, FitSettings]:
        chosen = [self._word] if self._against_sentences(task) else [self._word, self._sentence]
        return {one.recipe: self._fitted(one, task) for one in chosen}  # type: ignore[attr-defined]

    def choose(self, task: Task, accuracies: dict[str, float]) -> tuple[str, str]:
        if "sentence" not in accuracies:
            return "word", f"auto chose word: {self._against_sentences(task)}."
        word, sentence = accuracies["word"], accuracies["sentence"]
        name = "sentence" if word - sentence <= _MOST_COST + 1e-9 else "word"
        return name, (
            f"auto chose {name}: the texts are long, and sentence costs "
            f"{'no more' if name == 'sentence' else 'more'} than {100 * _MOST_COST:g} points of "
            f"balanced dev accuracy ({sentence:.1%}, against word's {word:.1%})."
        )

    def _against_sentences(self, task: Task) -> str:
        if task.multi:
            return "a text can have several labels"
        if task.marking and task.marking.unit == "word":
            return "the marked examples have words marked, and not sentences"
        # The share to keep may have no room for a whole sentence.
        if (share := sentence_share(task.texts, self.longest_sentence)) > self._sentence.sparsity:
            return f"the texts are short, and one sentence is already {share:.0%} of the words"
        return ""

    def _fitted(self, one: TrainSettings, task: Task) -> FitSettings:
        changes = {k: v for k, (v, _) in one.fitted_to(task).items() if k not in self._given}
        return one.model_copy(update=changes).candidates(task)[""]
