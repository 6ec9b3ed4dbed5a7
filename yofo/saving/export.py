"""A model as a folder that runs without torch or YOFO."""

import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np

from yofo.atomic import atomic_path, contents, write_json
from yofo.errors import UserError
from yofo.runtime.checksums import checksums
from yofo.runtime.model import DESCRIPTION, LAYERS, TOKENIZER, WEIGHTS, Parts
from yofo.saving.card import WHAT_IT_REVEALS
from yofo.saving.folder import Model, as_stored, for_runtime
from yofo.saving.parts import PIECE_TABLE, runtime_parts

PACKAGE = "yofo_runtime"  # not "yofo", which may be installed beside it
_REQUIREMENTS = ("icu4py", "numpy", "onnxruntime", "scipy", "tokenizers")
_FOR_TABLE, _FOR_SERVER = ("pyarrow",), ("fastapi", "prometheus-client", "threadpoolctl", "uvicorn")
_RUNTIME = Path(__file__).parents[1] / "runtime"
_README = f"""# An exported YOFO model

It needs Python 3.11 or later, and `pip install -r requirements.txt`. It holds no pickle.

```python
import sys
sys.path.insert(0, "path/to/this/folder")
from {PACKAGE} import load
model = load("path/to/this/folder")
print(model.explain(["A text to classify."])[0].to_dict())
```

`explain` and `predict` take the options of YOFO's `Rationalizer`, and answer as that does.
A model that reads a query takes `(text, query)` pairs.
To serve it, run `pip install -r requirements-serving.txt` and `python -m {PACKAGE}.serving` in this folder,
and open the address that it prints. With MLflow installed,
`mlflow models serve -m path/to/this/folder --env-manager local` serves it too.

## What it can reveal

{WHAT_IT_REVEALS} A model from the release 1519c59 or an earlier one has learnt rare names too.
"""


def export_parts(model: Model, int8: bool) -> Parts:
    method, config = model.method, model.method.config
    if method.votes is None:
        raise UserError(
            "Only a model whose words vote can be exported. Train one with the recipe word or "
            "sentence; a sentence model of format 1 has to be trained again."
        )
    if not config.stock:
        return runtime_parts(as_stored(model), int8)
    if int8:
        raise UserError(
            "The int8 backend runs the layers of a BERT, RoBERTa or DistilBERT, and this model's encoder is of "
            f"the kind {config.stock['model_type']}. Leave the backend out."
        )
    from yofo.saving.stock_graph import stock_graph

    stored = as_stored(model)
    about = for_runtime(method, stored.weights)
    graph, table = stock_graph(method.encoder, about["depths"], about["splitter"]["max_length"])
    weights = {key: w for key, w in stored.weights.items() if not key.startswith("encoder.")}
    stored = stored._replace(
        description=stored.description | {"runtime": about}, weights=weights | {PIECE_TABLE: table}
    )
    return runtime_parts(stored, int8)._replace(graph=graph)


def export_model(
    model: Model, folder: Path, int8: bool, extra_files: dict[str, str] | None = None
) -> None:
    """`folder` is new or empty. An earlier export is not replaced, since a user may have added to it."""
    if folder.is_file() or (folder.is_dir() and contents(folder)):
        raise UserError(f"{folder} is not empty. Choose a new folder, or remove that one.")
    parts = export_parts(model, int8)
    texts = {
        TOKENIZER: parts.tokenizer.to_str(),
        "README.md": _README,
        "requirements.txt": _pinned(*_REQUIREMENTS, *_FOR_TABLE * (not parts.graph)),
        "requirements-serving.txt": f"-r requirements.txt\n{_pinned(*_FOR_SERVER)}",
    } | (extra_files or {})
    with atomic_path(folder.resolve()) as draft:
        shutil.copytree(_RUNTIME, draft / PACKAGE, ignore=shutil.ignore_patterns("__pycache__"))
        for name, text in texts.items():
            (draft / name).write_text(text, encoding="utf-8")
        np.savez(draft / WEIGHTS, allow_pickle=False, **parts.weights)
        (draft / LAYERS).write_bytes(parts.graph)
        sums = {"sha256": checksums(draft, (TOKENIZER, WEIGHTS, LAYERS))}
        write_json(draft / DESCRIPTION, parts.description | sums)


def _pinned(*names: str) -> str:
    return "".join(f"{name}=={version(name)}\n" for name in names)
