"""What static tools can tell of the container set-ups."""

import json
import re
import shlex

import pytest
from kubernetes_validate.utils import latest_version, validate
from ruamel.yaml import YAML

from pipeline.services.launch import SERVICES
from pipeline.workspace.links import CODE_ROOT
from tests.cluster.stores import program
from tests.helpers.commands import run

pytestmark = pytest.mark.core

INFRA = CODE_ROOT / "infra"
SECRETS = (
    "RAY_AUTH_TOKEN",
    "PREFECT_API_AUTH_STRING",
    "POSTGRES_PASSWORD",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
)


def compose(*files, **options):
    chosen = [part for file in files for part in ("--file", INFRA / file)]
    return run(
        program("docker-compose"),
        "--env-file=/dev/null",
        *chosen,
        "config",
        "--format=json",
        **options,
    )


def launched(text):
    return set(re.findall(r"pipeline\.services\.launch ([\w-]+)", text))


def test_compose_has_every_service_on_loopback():
    given = dict.fromkeys(SECRETS, "given")
    services = json.loads(compose("compose.yaml", "compose.gpu.yaml", **given).stdout)["services"]
    assert (
        launched(" ".join(" ".join(one.get("command") or []) for one in services.values()))
        == SERVICES.keys()
    )
    assert {port["host_ip"] for one in services.values() for port in one.get("ports", [])} == {
        "127.0.0.1"
    }
    assert services["ray-node"]["deploy"]["resources"]["reservations"]["devices"]


@pytest.mark.parametrize("secret", SECRETS)
def test_compose_has_no_default_secret(secret):
    given = dict.fromkeys(SECRETS, "given") | {secret: ""}
    assert secret in compose("compose.yaml", fails=True, **given).stderr


def test_the_kuberay_manifests_pods_are_valid_and_its_ray_is_the_pinned_one():
    text = (INFRA / "kuberay.yaml").read_text()
    claim, cluster = YAML(typ="safe").load_all(text)
    spec = cluster["spec"]
    groups = [spec["headGroupSpec"], *spec["workerGroupSpecs"]]
    pods = [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "one"}} | g["template"]
        for g in groups
    ]
    for resource in (claim, *pods):
        validate(resource, latest_version(), strict=True)
    assert spec["authOptions"] == {"mode": "token"}
    # The operator makes its token's Secret only if none has the cluster's name.
    given = {c["envFrom"][0]["secretRef"]["name"] for p in pods for c in p["spec"]["containers"]}
    assert given == {"yofo-settings"} != {cluster["metadata"]["name"]}
    assert f"ray=={spec['rayVersion']}\n" in (CODE_ROOT / "constraints.txt").read_text()
    assert launched(text) == {"worker"}


def test_the_image_is_built_from_files_that_exist():
    lines = (INFRA / "Dockerfile").read_text().splitlines()
    copied = {name for line in lines if line.startswith("COPY") for name in shlex.split(line)[1:-1]}
    assert {"yofo", "pipeline", "dvc.yaml", "prefect.yaml"} < copied
    assert all((CODE_ROOT / name).exists() for name in copied)


def test_the_balanced_servers_need_a_token_and_are_reached_on_loopback(tmp_path):
    given = {"YOFO_EXPORT": str(tmp_path), "YOFO_SERVE_TOKEN": "given"}
    services = json.loads(compose("compose.serve.yaml", **given).stdout)["services"]
    assert "ports" not in services["model"]
    assert [port["host_ip"] for port in services["balancer"]["ports"]] == ["127.0.0.1"]
    refused = compose("compose.serve.yaml", fails=True, **given | {"YOFO_SERVE_TOKEN": ""})
    assert "YOFO_SERVE_TOKEN" in refused.stderr
