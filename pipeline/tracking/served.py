"""The model as MLflow loads it. This file is copied into each logged model, beside `yofo`."""

from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext

from yofo import Rationalizer
from yofo.runtime.explanation import TOP


class Served(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self._model = Rationalizer.from_pretrained(context.artifacts["model"])

    def predict(
        self,
        context: PythonModelContext,
        model_input: pd.DataFrame,
        params: dict[str, Any] | None = None,
    ) -> Any:
        texts = ["" if pd.isna(text) else text for text in model_input["text"]]
        options = {name: value for name, value in (params or {}).items() if value}
        top = options.pop("top", TOP)
        return [found.to_dict(top) for found in self._model.explain(texts, **options)]


set_model(Served())
