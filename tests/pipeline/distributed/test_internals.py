"""The private names of Ray and MLflow that the pipeline rests on. None of these starts a cluster."""

import inspect
import shutil

from pipeline.tracking.mlflow_internals import relocate_artifacts
from pipeline.tracking.server import tracking_uri
from pipeline.tracking.store import Store, import_mlflow
from yofo.run.params import PublishSettings


def test_rays_trainer_still_has_the_cleaner_that_we_remove(monkeypatch):
    from ray.train.torch import TorchTrainer

    from pipeline.distributed.ray_internals import torch_trainer

    assert "self._create_default_callbacks()" in inspect.getsource(TorchTrainer.fit)
    assert "PlacementGroupCleaner" in inspect.getsource(TorchTrainer._create_default_callbacks)
    cleaner, other = type("PlacementGroupCleanerCallback", (), {})(), object()
    monkeypatch.setattr(TorchTrainer, "__init__", lambda self: None)
    monkeypatch.setattr(TorchTrainer, "_create_default_callbacks", lambda self: [cleaner, other])
    assert torch_trainer()._create_default_callbacks() == [other]


def test_ray_start_still_reads_the_names_that_we_patch(monkeypatch):
    from ray._private import ray_constants, services
    from ray.scripts import scripts

    from pipeline.distributed.ray_internals import allow_second_node

    monkeypatch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", False)  # it raises if the name is gone
    monkeypatch.setattr(services, "get_node_ip_address", None)
    allow_second_node("127.0.0.2")
    assert scripts.ray_constants.ENABLE_RAY_CLUSTER
    assert scripts.services.get_node_ip_address() == "127.0.0.2"
    assert "ray_constants.ENABLE_RAY_CLUSTER" in inspect.getsource(scripts)


def test_mlflows_tables_still_hold_the_paths_that_we_update(tmp_path, monkeypatch):
    (tmp_path / "first").mkdir()
    monkeypatch.chdir(tmp_path / "first")
    store = Store(PublishSettings())
    run = store.client.create_run(store.experiment).info.run_id
    monkeypatch.chdir(moved := shutil.copytree(tmp_path / "first", tmp_path / "moved"))
    relocate_artifacts()  # its SQL fails if any table or column is gone
    client = import_mlflow().MlflowClient(tracking_uri())
    assert client.get_run(run).info.artifact_uri.startswith(moved.as_uri())
