"""A model as a folder that runs without torch or YOFO, and the same parts for the int8 backend."""

import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np

from yofo.atomic import atomic_path, write_json
from yofo.encoder.graph import layers_graph
from yofo.errors import UserError
from yofo.runtime.checksums import checksums
from yofo.runtime.model import DESCRIPTION, EXPORT_FORMAT, LAYERS, TOKENIZER, WEIGHTS, Parts
from yofo.saving.folder import Model

PACKAGE = "yofo_runtime"  # not "yofo", which may be installed beside it
_REQUIREMENTS = ("numpy", "onnxruntime", "tokenizers")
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

`explain` takes `unit`, `aspects` and `sparsity`, and answers as YOFO's `Rationalizer.explain` does.
With MLflow installed too, `mlflow models serve -m path/to/this/folder --env-manager local` serves it.
"""


def export_parts(model: Model, int8: bool) -> Parts:
    method, settings, config = model.method, model.method.settings, model.method.config
    if method.votes is None:
        raise UserError(
            "Only a model whose words vote can be exported. Train one with the recipe word or "
            "sentence; a sentence model of format 1 has to be trained again."
        )
    if config.stock:
        raise UserError(
            f"An export runs the layers of a BERT, RoBERTa or DistilBERT, and this model's encoder is of the kind "
            f"{config.stock['model_type']}. Train with one of those, or serve the model that `publish` logs."
        )
    weights = {
        name: tensor.cpu().numpy()
        for name, tensor in method.state_dict().items()
        if not name.startswith("encoder.layers.")
    }
    weights |= {"centres": model.familiarity.centres} if model.familiarity else {}
    if int8:  # the table is two thirds of the weights
        weights["encoder.embeddings.pieces"] = weights["encoder.embeddings.pieces"].astype(
            np.float16
        )
    has_top = any(head.top for head in method.votes)
    depths = [settings.depth(config.layers), config.layers] if has_top else [config.layers]
    description = {
        "format_version": EXPORT_FORMAT,
        "precision": "int8" if int8 else "float32",
        "classes": {aspect.name: aspect.classes for aspect in method.aspects},
        "multi": method.aspects[0].multi,
        "calibrations": [one._asdict() for one in model.calibrations],
        "familiarity_threshold": model.familiarity and model.familiarity.threshold,
        "certified": method.guarantees.certified,
        "norm_epsilon": config.norm_epsilon,
        "splitter": settings.splitter_options(config),
        "marker": {k: v for k, v in method.marker()._asdict().items() if k != "thresholds"},
        "vote_depth": depths[0],
        "gate": method.exported_gate(),
    }
    graph = layers_graph(method.encoder.layers, int8, depths) if config.layers else b""
    return Parts(description, weights, graph, model.tokenizer)


def export_model(
    model: Model, folder: Path, int8: bool, extra_files: dict[str, str] | None = None
) -> None:
    """`folder` is new or empty. An earlier export is not replaced, since a user may have added to it."""
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise UserError(f"{folder} is not empty. Choose a new folder, or remove that one.")
    parts = export_parts(model, int8)
    texts = {
        TOKENIZER: parts.tokenizer.to_str(),
        "README.md": _README,
        "requirements.txt": "".join(f"{name}=={version(name)}\n" for name in _REQUIREMENTS),
    } | (extra_files or {})
    with atomic_path(folder.resolve()) as draft:
        shutil.copytree(_RUNTIME, draft / PACKAGE, ignore=shutil.ignore_patterns("__pycache__"))
        for name, text in texts.items():
            (draft / name).write_text(text, encoding="utf-8")
        np.savez(draft / WEIGHTS, allow_pickle=False, **parts.weights)
        (draft / LAYERS).write_bytes(parts.graph)
        sums = {"sha256": checksums(draft, (TOKENIZER, WEIGHTS, LAYERS))}
        write_json(draft / DESCRIPTION, parts.description | sums)
