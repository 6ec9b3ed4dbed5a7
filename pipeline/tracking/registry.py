"""The trained model in MLflow: logging it, registering it, and fetching it again."""

import json
import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.process.redaction import without_secrets
from pipeline.tracking.mlflow_internals import relocate_artifacts
from pipeline.tracking.server import tracking_uri
from pipeline.tracking.store import Store, ignoring, import_mlflow
from pipeline.workspace import paths
from pipeline.workspace.links import CODE_ROOT
from pipeline.workspace.records import read_record
from yofo.atomic import scratch_folder
from yofo.errors import UserError
from yofo.report.headline import headline
from yofo.runtime.explanation import TOP
from yofo.saving.hashes import hashes_path
from yofo.saving.stored import DESCRIPTION, WEIGHTS, stored_checksums

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion
    from mlflow.models import ModelSignature

HASHES_TAG = "yofo.hashes_of"  # the checksum of the weights whose hashes a run holds
_MODEL_TAG = "yofo.model_id"
# YOFO's own code is copied into the model, since installing it would bring Ray, Prefect and DVC.
_REQUIREMENTS = ("icu4py", "mlflow", "numpy", "onnxruntime", "pandas", "safetensors", "tokenizers")
_PYTHON_ENV, _CONDA_ENV = "python_env.yaml", "conda.yaml"
_SERVED, _SERVED_SOURCE = "yofo_served", Path(__file__).with_name("served.py")
_EXAMPLE = "The soup was lovely. Our waiter was dreadful."  # never one of the user's texts
_DESCRIPTION = """{figures}

With `MLFLOW_TRACKING_URI` set to `{store}`, this loads the model and predicts:

```python
import mlflow

model = mlflow.pyfunc.load_model({address!r})
for answer in model.predict({example}):
    print(answer["aspects"])
```"""


def log_model(store: Store, parent: str) -> str:
    """The id of the run's logged model, which is made if there is none."""
    from mlflow.entities import LoggedModelOutput

    client = store.client
    if known := client.get_run(parent).data.tags.get(_MODEL_TAG):
        return str(known)
    with tempfile.TemporaryDirectory(prefix="yofo-") as temporary:
        folder = _save_for_serving(Path(temporary))
        made = client.create_logged_model(store.experiment, "model", source_run_id=parent)
        client.log_model_artifacts(made.model_id, str(folder))
    client.finalize_logged_model(made.model_id, "READY")
    client.log_outputs(parent, [LoggedModelOutput(made.model_id, step=0)])
    client.set_tag(parent, _MODEL_TAG, made.model_id)
    return str(made.model_id)


def register(store: Store, parent: str, model: str, name: str) -> "ModelVersion":
    """The model's version in the registry, which is made if there is none."""
    client = store.client
    with ignoring("RESOURCE_ALREADY_EXISTS"):
        client.create_registered_model(name)
    for earlier in client.search_model_versions(f"run_id = '{parent}'"):
        if earlier.name == name:
            return earlier
    made = client.create_model_version(name, f"models:/{model}", parent, model_id=model)
    description = _description(f"models:/{name}/{made.version}")
    return client.update_model_version(name, made.version, description)


def _description(address: str) -> str:
    """A version's figures, and a program that uses it."""
    figures = headline(read_record("evaluate").metrics)
    return _DESCRIPTION.format(
        figures="\n".join(f"- **{value}** {name}" for name, value in figures),
        store=without_secrets(tracking_uri()),
        address=address,
        example=json.dumps(_example()),
    )


@contextmanager
def fetched_model(address: str) -> Iterator[Path]:
    """The model folder behind a models:/ or runs:/ address. None of its code is run."""
    if not os.environ.get("MLFLOW_TRACKING_URI") and not (paths.home() / "mlflow.db").exists():
        raise UserError(
            f"{address} is looked up in MLflow, and there is no mlflow.db here. Change to the "
            "workspace, or set MLFLOW_TRACKING_URI."
        )
    mlflow = import_mlflow()
    relocate_artifacts()
    # set_tracking_uri would change this process's environment, and with it what counts as its own store.
    stores = dict.fromkeys(["tracking_uri", "registry_uri"], tracking_uri())
    with tempfile.TemporaryDirectory(prefix="yofo-") as temporary:
        try:
            mlflow.artifacts.download_artifacts(address, dst_path=f"{temporary}/model", **stores)
        except Exception as error:  # from MLflow, SQLAlchemy, HTTP or an artifact store
            # Only MLflow's own errors are quoted: a connection error would show the server's address.
            known = getattr(error, "error_code", "INTERNAL_ERROR") != "INTERNAL_ERROR"
            raise UserError(
                f"MLflow did not give {address} ({error if known else type(error).__name__}). Check "
                "MLFLOW_TRACKING_URI, and that publish.register_as and publish.alias have these names."
            ) from error
        if not (described := sorted(Path(temporary).rglob("yofo.json"))):
            raise UserError(f"{address} is not a YOFO model. Name one that `publish` logged.")
        _fetch_hashes(mlflow, described[0].parent)
        yield described[0].parent


def weights_tag(folder: Path) -> str:
    return stored_checksums(json.loads((folder / DESCRIPTION).read_bytes()))[WEIGHTS]


def _fetch_hashes(mlflow: Any, folder: Path) -> None:
    """Those of its training texts, from the run that trained it. That has them only if it has the texts."""
    client = mlflow.MlflowClient(tracking_uri())
    with suppress(mlflow.MlflowException, OSError, ValueError, KeyError), scratch_folder() as spare:
        experiments = [one.experiment_id for one in client.search_experiments()]
        for run in client.search_runs(
            experiments, f"tags.`{HASHES_TAG}` = '{weights_tag(folder)}'", max_results=1
        ):
            shutil.move(
                client.download_artifacts(run.info.run_id, paths.HASHES.name, str(spare)),
                hashes_path(folder),
            )


def serving_files(loader: str, has_query: bool) -> dict[str, str]:
    """By name, the files that let MLflow serve an export. `loader` is its MODULE:FUNCTION."""
    mlflow = import_mlflow()
    described = mlflow.models.Model(signature=_signature(has_query))
    places = {"data": ".", "code": ".", "python_env": _PYTHON_ENV, "conda_env": _CONDA_ENV}
    mlflow.pyfunc.add_to_model(described, _SERVED, model_config={"loader": loader}, **places)
    needs = {"python": platform.python_version(), "dependencies": ["mlflow", "-r requirements.txt"]}
    packages = [f"python={needs['python']}", "pip", {"pip": needs["dependencies"]}]
    return {
        "MLmodel": described.to_yaml(),
        _PYTHON_ENV: json.dumps(needs),  # JSON is YAML too
        # MLflow's build of a container reads this one.
        _CONDA_ENV: json.dumps(
            {"name": "yofo", "channels": ["conda-forge"], "dependencies": packages}
        ),
        f"{_SERVED}.py": _SERVED_SOURCE.read_text(encoding="utf-8"),
    }


def _save_for_serving(temporary: Path) -> Path:
    import mlflow.pyfunc
    import pandas as pd

    described = json.loads((paths.MODEL / "yofo.json").read_text(encoding="utf-8"))
    requirements = [
        *_REQUIREMENTS,
        *["huggingface_hub", "pydantic", "ruamel.yaml", "torch"] * ("runtime" not in described),
    ]
    requirements += ["transformers"] if described["encoder"]["stock"] else []
    mlflow.pyfunc.save_model(
        temporary / "served",
        loader_module=_SERVED,
        model_config={"loader": "yofo:Rationalizer.from_pretrained"},
        data_path=paths.MODEL,
        code_paths=[CODE_ROOT / "yofo", shutil.copy(_SERVED_SOURCE, temporary / f"{_SERVED}.py")],
        signature=_signature(_has_query()),
        input_example=pd.DataFrame(_example()),
        pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in requirements],
    )
    return temporary / "served"


def _has_query() -> bool:
    return bool(json.loads((paths.MODEL / DESCRIPTION).read_bytes())["settings"].get("reads_query"))


def _example() -> dict[str, list[str]]:
    return {"text": [_EXAMPLE]} | ({"query": ["soup"]} if _has_query() else {})


def _signature(has_query: bool) -> "ModelSignature":
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
    from mlflow.types.schema import Array, Map, Object, Property

    ends = [Property("start", DataType.long), Property("end", DataType.long)]
    spans = Property("spans", Array(Object([*ends, Property("score", DataType.double)])))
    label = [Property("label", DataType.string), Property("probability", DataType.double), spans]
    words = Array(Object([*ends, Property("weight", DataType.double)]))
    aspect = [
        Property("label", DataType.string, required=False),
        Property("probability", DataType.double, required=False),
        spans,
        Property("probabilities", Map(DataType.double), required=False),
        Property("score", DataType.double, required=False),
        Property("interval", Array(DataType.double), required=False),
        Property("base", DataType.double, required=False),
        Property("unsure", DataType.boolean),
        Property("labels", Array(Object(label)), required=False),
        Property("evidence_for", DataType.string, required=False),
        Property("withheld", DataType.string, required=False),
        Property("words", words, required=False),
    ]
    inputs: list[Any] = [ColSpec("string", name) for name in ("text", "query")[: 1 + has_query]]
    outputs: list[Any] = [
        *inputs,
        ColSpec(Map(Object(aspect)), "aspects"),
        ColSpec("boolean", "truncated"),
        ColSpec("boolean", "certified"),
        ColSpec("string", "note", required=False),
    ]
    # A sparsity of 0, an empty unit or label, or no aspects stand for the model's own.
    specs = [ParamSpec("sparsity", "double", 0.0), ParamSpec("unit", "string", "")]
    specs += [ParamSpec("label", "string", "")]
    options = ParamSchema(
        [*specs, ParamSpec("aspects", "string", [], (-1,)), ParamSpec("top", "long", TOP)]
    )
    return ModelSignature(Schema(inputs), Schema(outputs), options)
