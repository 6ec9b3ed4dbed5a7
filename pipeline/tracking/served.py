"""A model as MLflow loads it. Each export and each logged model holds a copy of this file.

It imports nothing of YOFO, since an export's code has another name than a logged model's.
"""

from pkgutil import resolve_name
from typing import Any


class Served:
    def __init__(self, folder: str, config: dict[str, str]) -> None:
        self._model = resolve_name(config["loader"])(folder)

    def predict(self, model_input: Any, params: dict[str, Any]) -> list[dict[str, Any]]:
        """MLflow has checked both against the signature, and filled in the default parameters."""
        # MLflow turns {"text": [...]} into a single row that holds the list.
        texts = model_input["text"].explode().fillna("").tolist()
        options = {name: value for name, value in params.items() if value}
        shown = {"top": options.pop("top")} if "top" in options else {}
        return [answer.to_dict(**shown) for answer in self._model.explain(texts, **options)]


_load_pyfunc = Served  # the name that MLflow calls
