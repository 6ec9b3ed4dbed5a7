"""`yofo up`, `yofo down` and `yofo doctor`."""

import re
import socket

import httpx
import psutil
import pytest

from pipeline.services.health import prefect_call
from tests.cluster.harness import Running, is_alive, sourced, up_variables
from tests.cluster.stores import eventually, free_ports
from tests.helpers.commands import run


@pytest.mark.core
def test_doctor_passes_a_sound_set_up(cluster, tmp_path):
    cluster.workspace(tmp_path, "doctor")
    printed = cluster.run("yofo", "doctor", cwd=tmp_path).stdout
    assert re.search(r"ok +Ray +2 nodes, 2 CPUs", printed)
    assert re.search(r"ok +Prefect .*workers online: 1", printed)
    assert not (tmp_path / "checkpoints").exists()


@pytest.mark.core
def test_doctor_says_what_to_mend(encoder, tmp_path):
    run(
        "yofo",
        "init",
        tmp_path,
        "--preset=beer-small-aroma",
        *(f"--set={s}.encoder={encoder}" for s in ("train", "retrain")),
    )
    params = tmp_path / "params.yaml"
    params.write_text(params.read_text().replace(encoder, str(tmp_path)))
    dead = f"127.0.0.1:{free_ports(1)[0]}"
    done = run(
        *("yofo", "doctor"),
        cwd=tmp_path,
        fails=True,
        RAY_ADDRESS=dead,
        PREFECT_API_URL=f"http://{dead}/api",
        MLFLOW_TRACKING_URI=f"http://me:hunter22@{dead}",
    )
    assert re.findall(r"MEND (\w+)", done.stdout) == ["data", "encoder", "Ray", "Prefect", "MLflow"]
    assert "hunter22" not in done.stdout + done.stderr


@pytest.mark.core
def test_up_refuses_a_port_in_use_and_an_open_server_without_a_password(tmp_path):
    variables = up_variables(tmp_path)
    with socket.create_server(("127.0.0.1", int(variables["YOFO_MLFLOW_PORT"]))):
        assert "set YOFO_MLFLOW_PORT" in run("yofo", "up", fails=True, **variables).stderr
    refused = run("yofo", "up", fails=True, YOFO_HOST="0.0.0.0", **variables)
    assert "PREFECT_API_AUTH_STRING" in refused.stderr
    assert "Nothing was started" in run("yofo", "down", **variables).stderr


@pytest.mark.core
def test_prefect_asks_for_the_login_that_up_points_to(cluster, tmp_path):
    pool = f"{cluster.variables['PREFECT_API_URL']}/work_pools/yofo"
    assert httpx.patch(pool, json={"description": "changed"}).status_code == 401
    stranger = {"PREFECT_API_AUTH_STRING": "some:other"}
    printed = cluster.run("yofo", "up", **stranger).stdout
    login = run("bash", "-c", re.search("cat .*", printed)[0]).stdout
    assert login not in printed
    assert httpx.get(pool, auth=tuple(login.split(":"))).json()["name"] == "yofo"
    cluster.workspace(tmp_path, "login")
    refused = cluster.run("yofo", "run", cwd=tmp_path, fails=True, **stranger)
    assert "refuses this client" in refused.stderr


@pytest.mark.parametrize("given", ["", "team:hunter22"])
def test_a_server_that_is_started_by_hand_has_a_login(tmp_path, given):
    variables = up_variables(tmp_path) | {"PREFECT_API_AUTH_STRING": given}
    api = f"http://127.0.0.1:{variables['YOFO_PREFECT_PORT']}/api"
    server = Running(["python", "-m", "pipeline.services.launch", "prefect"], tmp_path, variables)
    try:
        eventually(lambda: prefect_call(api, "health"))
        login = given or (tmp_path / "prefect-login").read_text()
        assert httpx.get(f"{api}/admin/version").status_code == 401
        assert httpx.get(f"{api}/admin/version", auth=tuple(login.split(":"))).status_code == 200
        assert login not in server.output
    finally:
        server.kill()


def test_down_stops_exactly_what_up_started(cluster, tmp_path):
    variables = up_variables(tmp_path)
    try:
        printed = run("yofo", "up", **variables).stdout
        assert f"http://127.0.0.1:{variables['YOFO_PREFECT_PORT']}" in printed
        assert (tmp_path / "mlflow/mlflow.db").exists()
        stranger = sourced(tmp_path) | {"RAY_AUTH_TOKEN": "0" * 64}
        assert re.search(
            "MEND Ray .*token", run("yofo", "doctor", cwd=tmp_path, fails=True, **stranger).stdout
        )
        asked = ["supervisorctl", "-c", tmp_path / "supervisord.conf", "pid"]
        supervisor = psutil.Process(int(run(*asked).stdout))
        started = [supervisor, *supervisor.children(recursive=True)]
    finally:
        run("yofo", "down", **variables)
    assert len(started) > 10
    assert not any(map(is_alive, started))
    assert cluster.control("status").count("RUNNING") == 5
