"""The checks of `yofo doctor`: whatever would stop a run from this shell, and how to fix it."""

import os
import shutil
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from pipeline.config.params import load_params
from pipeline.distributed.checkpoints import trial_checkpoints
from pipeline.distributed.cluster import ray_cluster
from pipeline.distributed.resources import this_machine, worker_needs
from pipeline.distributed.storage import StoragePath
from pipeline.process.redaction import without_secrets
from pipeline.services import health
from pipeline.services.launch import require_store_libraries
from pipeline.services.plan import WORK_POOL, Home
from pipeline.services.supervisor import is_up
from pipeline.tracking.server import server_address, tracking_uri
from pipeline.tracking.store import import_mlflow
from pipeline.workspace import paths
from pipeline.workspace.links import find_input, where_to_get
from yofo.data.sources import source_of
from yofo.devices import usable_gpus
from yofo.errors import UserError
from yofo.run.checks import check_fit
from yofo.run.params import Params
from yofo.runtime.text.printable import printable

_LEAST_FREE_BYTES = 2 * 10**9


def diagnose() -> None:
    params: list[Params] = []  # _settings adds the workspace's settings if they are valid
    checks: dict[str, Callable[[], str]] = {
        "versions": _versions,
        "settings": lambda: _settings(params),
        "data": lambda: _data(params[0]) if params else "not checked",
        "encoder": lambda: _encoders(params[0]) if params else "not checked",
        "disk": _disk,
        "GPUs": _gpus,
        "Ray": lambda: _ray(params),
        "Prefect": _prefect,
        "MLflow": _mlflow,
        "DVC remote": _remote,
    }
    faults = 0
    for name, check in checks.items():
        try:
            status, text = "ok", check()
        except UserError as error:
            status, text, faults = "MEND", str(error), faults + 1
        print(printable(without_secrets(f"{status:<5}{name:<12}{text}")), flush=True)
    if faults:
        raise UserError(f"{faults} of {len(checks)} checks failed. Each is marked MEND above.")


def _versions() -> str:
    if not shutil.which("git"):
        raise UserError("git is not installed. Install it.")
    for needed in map(Requirement, metadata.requires("yofo") or []):
        try:
            installed = metadata.version(needed.name)
        except metadata.PackageNotFoundError:
            installed = None
        if not needed.marker and not (
            installed and needed.specifier.contains(installed, prereleases=True)
        ):
            raise UserError(
                f"YOFO needs {needed}, and finds {installed or 'none'}. Install YOFO again."
            )
    require_store_libraries()
    tools = ("yofo", "torch", "ray", "prefect", "mlflow", "dvc")
    return ", ".join(f"{name} {metadata.version(name)}" for name in tools)


def _settings(good: list[Params]) -> str:
    if not paths.PARAMS.exists():
        return "this folder is no workspace"
    good.append(load_params())
    return f"{good[0].prepare.aspect} in {good[0].prepare.source}, {good[0].name}"


def _data(params: Params) -> str:
    files = source_of(params.prepare).files(params.prepare.aspect)
    if missing := [file for file in files if not find_input(Path(), file)]:
        raise UserError(where_to_get(missing, params.prepare))
    return ", ".join(file.path for file in files) or "needs no file"


def _encoders(params: Params) -> str:
    from yofo.encoder.pretrained import load_pretrained

    check_fit(params)
    names = dict.fromkeys([params.train.encoder, params.retrain.encoder])
    return ", ".join(f"{name} ({load_pretrained(name).config.layers} layers)" for name in names)


def _disk() -> str:
    if (free := shutil.disk_usage(".").free) < _LEAST_FREE_BYTES:
        raise UserError(f"Only {free / 1e9:.1f} GB are free here. Free at least 2 GB.")
    return f"{free / 1e9:.0f} GB free"


def _gpus() -> str:
    import torch

    if usable := usable_gpus():
        return ", ".join(map(torch.cuda.get_device_name, usable))
    if any(Path("/dev").glob("nvidia[0-9]*")) and "CUDA_VISIBLE_DEVICES" not in os.environ:
        raise UserError(
            f"There is a GPU that torch {torch.__version__} cannot use. Install a build for its driver."
        )
    return "none on this machine"


def _ray(params: list[Params]) -> str:
    with trial_checkpoints() as checkpoints:
        if os.environ.get("RAY_ADDRESS"):
            with ray_cluster():
                from pipeline.distributed.node_check import require_usable_nodes
                from pipeline.distributed.scheduling import live_nodes

                require_usable_nodes(
                    [checkpoints.storage, StoragePath.local(checkpoints.work_folder)], use_gpus=True
                )
                nodes = live_nodes()
        else:
            checkpoints.storage.require_writable()
            nodes = [this_machine()]
    for section, settings in (pair for p in params for pair in p.trained.items()):
        worker_needs(section, settings, nodes)
    cpus, gpus = sum(node.cpus for node in nodes), sum(node.gpus for node in nodes)
    if not os.environ.get("RAY_ADDRESS"):
        return f"each stage starts its own, on {cpus} CPUs{_hint()}"
    return (
        f"{len(nodes)} nodes, {cpus} CPUs, {gpus} GPUs; each has this YOFO and shares this folder"
    )


def _prefect() -> str:
    if not (api := os.environ.get("PREFECT_API_URL")):
        return f"`yofo run` starts its own{_hint()}"
    version = health.prefect_version(api)
    if not os.environ.get("PREFECT_API_KEY"):  # Prefect's own service numbers its versions apart
        _require_same_major("prefect", version)
    if not health.deployments_registered(api) or not (workers := health.online_workers(api)):
        raise UserError(
            f"The pool {WORK_POOL} lacks a worker or its deployments. On a Ray node, run "
            "`python -m pipeline.services.launch worker`."
        )
    return f"{version} at {api}, with the deployments; workers online: {len(workers)}"


def _mlflow() -> str:
    if not os.environ.get("MLFLOW_TRACKING_URI"):
        return f"mlflow.db in the workspace{_hint()}"
    try:
        import_mlflow().MlflowClient(tracking_uri()).search_experiments(max_results=1)
    except Exception as error:  # from MLflow, SQLAlchemy or HTTP
        raise UserError(
            f"{tracking_uri()} does not answer ({type(error).__name__}). Start it, and have its "
            "MLFLOW_SERVER_ALLOWED_HOSTS name this address, or unset MLFLOW_TRACKING_URI."
        ) from error
    if (server := server_address()) and (version := health.mlflow_version(server)):
        _require_same_major("mlflow", version)
        return f"{version} at {server}"
    return tracking_uri()


def _remote() -> str:
    if not (remote := os.environ.get("YOFO_DVC_REMOTE")):
        return "YOFO_DVC_REMOTE names none"
    if "://" in remote and not remote.startswith("s3://"):
        return f"{remote} is not checked"
    StoragePath.from_variable("YOFO_DVC_REMOTE").require_writable()
    return f"{remote} can be written to"


def _require_same_major(name: str, served: str) -> None:
    present = metadata.version(name)
    if served.split(".")[0] != present.split(".")[0]:
        raise UserError(
            f"The server is {name} {served}, and this client {present}. Make them alike."
        )


def _hint() -> str:
    home = Home.from_environment()
    return f"; to use the services, source {home.variables}" if is_up(home) else ""
