"""A Python function from texts to probabilities."""

import hashlib
import inspect
import marshal
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import cloudpickle

from yofo.errors import UserError
from yofo.text.values import as_text
from yofo.zero_shot.model import Keep, Option, Question, Runner, ZeroShotModel, logits_of

_BATCH_TEXTS = 16


class Function(ZeroShotModel):
    def __init__(self, function: Callable[[list[str]], Any], columns: Sequence[str]) -> None:
        """`columns` has the classes in the order of the function's probabilities."""
        self._function, self._columns = function, columns
        self.name = getattr(function, "__name__", type(function).__name__)

    def identity(self) -> str:
        """Its code and the variables that it reads, so that another prompt or model is asked anew."""
        function = self._function
        if inspect.isfunction(function):
            variables = inspect.getclosurevars(function)
            values = [
                *variables.globals.values(),
                *variables.nonlocals.values(),
                function.__defaults__,
            ]
            # A variable that cannot be pickled, such as an API's client, counts by its type alone.
            parts = [marshal.dumps(function.__code__.replace(co_filename="", co_firstlineno=1), 2)]
            parts += [
                _pickled(one) or type(one).__name__.encode()
                for one in (*values, function.__kwdefaults__)
            ]
        else:
            parts = [_pickled(function) or uuid.uuid4().bytes]
        return f"{hashlib.sha256(b''.join(parts)).hexdigest()} {self._columns}"

    def answer(self, questions: Sequence[Question], keep: Keep, run: Runner) -> None:
        for start in range(0, len(questions), _BATCH_TEXTS):
            batch = questions[start : start + _BATCH_TEXTS]
            rows = self._function([question.text for question in batch])
            rows = rows.to_dict("records") if hasattr(rows, "columns") else rows
            if not hasattr(rows, "__len__") or len(rows) != len(batch):
                raise UserError(
                    f"The teacher {self.name} gets a list of texts, and has to return a row of "
                    "probabilities for each. Mend it."
                )
            keep(batch, [self._logits(*pair) for pair in zip(rows, batch, strict=True)])

    def _logits(self, row: Any, question: Question) -> list[float]:
        """The model may lack some of the function's classes, which had too few rows."""
        row = {as_text(name): p for name, p in row.items()} if isinstance(row, dict) else row
        whole = question._replace(options=tuple(map(Option, self._columns)))
        by_name = dict(zip(self._columns, logits_of(row, whole, self.name), strict=True))
        return [by_name[option.name] for option in question.options]


def _pickled(value: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception:  # an object may refuse in any way
        return b""
