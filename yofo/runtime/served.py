"""An export as MLflow loads it."""

from typing import Any

from .explanation import TOP
from .model import load


class Served:
    def __init__(self, folder: str) -> None:
        self._model = load(folder)

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> list[Any]:
        texts = [text if isinstance(text, str) else "" for text in model_input["text"]]
        options = {name: value for name, value in (params or {}).items() if value}
        top = options.pop("top", TOP)
        return [found.to_dict(top) for found in self._model.explain(texts, **options)]


_load_pyfunc = Served  # the name that MLflow calls
