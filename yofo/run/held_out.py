"""A cross-validated model on its own training rows, each answered by the fold that did not learn from it."""

from collections.abc import Iterable
from typing import Any

from yofo.data.tables import Table
from yofo.rationalizer import Rationalizer
from yofo.runtime.explanation import Explanation, Explanations
from yofo.saving.folder import Model
from yofo.saving.folds import fold_model


class HeldOut(Rationalizer):
    def __init__(self, model: Model, train: Table) -> None:
        super().__init__(model)
        numbers = train.column("fold")
        self.table = train.take([row for row, n in enumerate(numbers) if n is not None])
        self.folds = [Rationalizer(fold_model(model, n)) for n in range(len(model.folds))]
        order = sorted({n for n in numbers if n is not None})
        pairs = zip(self.table.column("text"), self.table.column("fold"), strict=True)
        self._fold_of = {text: order.index(number) for text, number in pairs}

    def first_fold(self, table: Table) -> Table:
        return table.take(
            [row for row, t in enumerate(table.column("text")) if not self._fold_of[t]]
        )

    def explain(self, texts: str | Iterable[str], **options: Any) -> Explanations:
        texts, answers = list(texts), dict[str, Explanation]()
        for number, model in enumerate(self.folds):
            own = [text for text in texts if self._fold_of[text] == number]
            answers |= dict(zip(own, model.explain(own, **options), strict=True))
        return Explanations(answers[text] for text in texts)
