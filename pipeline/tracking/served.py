"""A model as MLflow loads it. Each export and each logged model holds a copy of this file.

It imports nothing of YOFO, since an export's code has another name than a logged model's.
"""

import inspect
from itertools import cycle
from pkgutil import resolve_name
from traceback import walk_stack
from typing import Any

from mlflow.exceptions import MlflowException
from mlflow.pyfunc import PyFuncModel


class Served:
    def __init__(self, folder: str, config: dict[str, str]) -> None:
        self._model = resolve_name(config["loader"])(folder)

    def predict(self, model_input: Any, params: dict[str, Any]) -> list[dict[str, Any]]:
        """MLflow has checked both against the signature, and filled in the default parameters."""
        if unknown := [name for name in _callers_params() if name not in params]:
            raise MlflowException.invalid_parameter_value(
                f"The model has no parameter {unknown[0]!r}. Choose from: {', '.join(params)}."
            )
        # MLflow turns {"text": [...]} into a single row that holds the list.
        texts = model_input["text"].explode().fillna("").tolist()
        if "query" in model_input:
            queries = model_input["query"].explode().fillna("").tolist()
            if len(queries) not in (1, len(texts)):
                raise MlflowException.invalid_parameter_value(
                    "Give a query for each text, or one for all."
                )
            texts = list(zip(texts, cycle(queries)))
        options = {name: value for name, value in params.items() if value}
        shown = {"top": options.pop("top")} if "top" in options else {}
        return [answer.to_dict(**shown) for answer in self._model.explain(texts, **options)]


def _callers_params() -> dict[str, Any]:
    """MLflow drops unknown parameters, and has no hook before that. Only its own call has them."""
    for frame, _ in walk_stack(inspect.currentframe()):
        if frame.f_code is PyFuncModel.predict.__code__:
            return frame.f_locals["params"] or {}
    return {}


_load_pyfunc = Served  # the name that MLflow calls
