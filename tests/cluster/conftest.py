"""One set of services for all of these tests, on PostgreSQL and S3."""

import os

import pytest

from tests.cluster.harness import WEIGHTS, Cluster, sourced, up_variables
from tests.cluster.stores import BUCKET, postgresql, seaweedfs
from tests.helpers.commands import run

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="session")
def cluster(encoder, tmp_path_factory):
    folder, home = tmp_path_factory.mktemp("stores"), tmp_path_factory.mktemp("the café")
    with postgresql(folder) as database, seaweedfs(folder) as keys:
        variables = up_variables(home) | keys
        variables |= {
            "MLFLOW_BACKEND_STORE_URI": database,
            "MLFLOW_ARTIFACTS_DESTINATION": f"s3://{BUCKET}/mlflow",
            "YOFO_CHECKPOINTS": f"s3://{BUCKET}/checkpoints",
            "YOFO_DVC_REMOTE": f"s3://{BUCKET}/dvc",
            "YOFO_DATA_DIR": encoder,  # a deployment reads no folder outside it
            "PREFECT_HOME": str(folder / "client"),
            "LOKY_MAX_CPU_COUNT": "2",  # one CPU a node on any machine
        }
        settings = {
            "prepare.demo_rows": 300,
            "train.encoder": encoder,
            "train.k": 2,
            "train.frozen_layers": 1,
            "train.epochs": 8,
            "train.workers": 2,
            "train.sparsity": 0.3,
            "retrain.encoder": encoder,
            "retrain.frozen_layers": 0,
            "retrain.max_steps": 2,
            "evaluate.faithfulness_texts": 10,
        }
        try:
            run("yofo", "up", **variables)
            yield Cluster(home, variables | sourced(home), settings)
        finally:
            run("yofo", "down", **variables)


@pytest.fixture(scope="session")
def first_run(cluster):
    """The id of a whole, undisturbed run of the deployment."""
    flow_run = cluster.deploy("run", {"publish.experiment": "first"})
    cluster.ended(flow_run)
    return flow_run


@pytest.fixture(scope="session")
def weights(cluster, first_run):
    return (cluster.folder_of(first_run) / WEIGHTS).read_bytes()


@pytest.fixture(scope="session")
def curve(cluster, first_run):
    return cluster.curve(*cluster.runs("first"))
