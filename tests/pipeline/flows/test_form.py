"""The form of a deployment, on a real Prefect server, in Chromium."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import pytest

from pipeline.flows.form import given_and_request, without_flags
from pipeline.workspace.links import CODE_ROOT
from tests.helpers.browser import opened
from tests.helpers.commands import run, user_environment

REGISTER = "from pipeline.flows.deployed import run; print(run.to_deployment('run').apply())"


@pytest.fixture
def server(tmp_path):
    """Its address, and the variables of its clients."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"http://127.0.0.1:{port}"
    variables = {"PREFECT_HOME": str(tmp_path), "PREFECT_API_URL": f"{address}/api"}
    variables |= {
        "PREFECT_UI_STATIC_DIRECTORY": str(tmp_path / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
    command = [
        "prefect",
        "server",
        "start",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--no-services",
    ]
    process = subprocess.Popen(command, env=user_environment() | variables, start_new_session=True)
    try:
        for _ in range(360):
            with suppress(httpx.TransportError):
                httpx.get(f"{address}/api/health", trust_env=False)
                break
            time.sleep(0.5)
        yield address, variables
    finally:
        os.killpg(process.pid, signal.SIGTERM)
        process.wait()


@pytest.mark.pipeline
def test_an_override_is_typed_into_the_form(server):
    address, variables = server
    deployment = run(sys.executable, "-c", REGISTER, cwd=CODE_ROOT, **variables).stdout.split()[-1]
    with opened(checks_scripts=False) as page:
        page.goto(f"{address}/deployments/deployment/{deployment}/run")
        page.set_default_timeout(120_000)
        page.get_by_role("group").filter(has_text="{}").get_by_role("textbox").fill(
            '{"train.sparsity": 0.1}'
        )
        page.wait_for_timeout(1500)  # the form reads its boxes a moment after the last key
        with page.expect_response("**/create_flow_run") as answer:
            page.get_by_role("button", name="Submit").click()
        assert answer.value.json()["parameters"]["overrides"] == {"train.sparsity": 0.1}


def test_overrides_may_be_nested_and_a_file_named_as_people_paste_it(tmp_path, monkeypatch):
    monkeypatch.setenv("YOFO_DATA_DIR", str(tmp_path))
    (file := tmp_path / "a.csv").touch()
    overrides = {"train": {"sparsity": 0.1}, "prepare": {"test_file": "a.csv\n"}, "seed": 1}
    given, request = given_and_request(str(file), {"text": "", "label": ""}, overrides)
    assert given == {"train.sparsity": 0.1, "seed": 1}
    assert request.data == request.test == file


def test_no_message_about_a_file_or_a_rule_names_a_flag_in_a_deployment(monkeypatch):
    monkeypatch.setenv("PREFECT__FLOW_RUN_ID", "1")
    folders = [CODE_ROOT / "yofo" / name for name in ("data", "targets", "training")]
    source = " ".join(
        path.read_text(encoding="utf-8") for folder in folders for path in folder.rglob("*.py")
    )
    assert "--decision" in (flags := re.findall(r"(?<![\w'-])--[a-z][a-z-]+", source))
    assert "--" not in without_flags(" ".join(flags))
