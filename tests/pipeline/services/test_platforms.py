"""Other systems, and other people's servers."""

import json
import sys
import tempfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from pipeline.process.sockets import short_temporary_root
from pipeline.services.health import prefect_call
from pipeline.tracking.server import is_database
from tests.helpers.commands import run


def test_windows_is_pointed_to_wsl():
    code = "import sys; sys.platform = 'win32'; from pipeline.cli import main"
    assert "WSL" in run(sys.executable, "-c", code, fails=True).stderr


def test_rays_sockets_fit_under_the_temporary_folder_of_macos(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T")
    socket = "yofo-12345678/session_2026-01-01_00-00-00_000000_1234567/sockets/plasma_store.1"
    assert len(f"{short_temporary_root()}/{socket}") <= 103
    monkeypatch.setattr(tempfile, "tempdir", "/scratch")
    assert short_temporary_root() == "/scratch"


@pytest.mark.parametrize(
    ("address", "wanted"),
    [
        ("", True),
        ("postgresql+psycopg://host/mlflow", True),
        ("https://host", False),
        ("databricks", False),
        ("databricks://team", False),
        ("azureml://region.example/mlflow/v1.0", False),
    ],
)
def test_only_a_database_is_told_where_its_artifacts_go(monkeypatch, address, wanted):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    assert is_database() == wanted


def test_health_checks_send_prefects_key(monkeypatch):
    class Echo(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(self.headers["Authorization"]).encode())

    monkeypatch.setenv("PREFECT_API_KEY", "key")
    with HTTPServer(("127.0.0.1", 0), Echo) as server:
        Thread(target=server.handle_request).start()
        assert prefect_call(f"http://127.0.0.1:{server.server_port}", "health") == "Bearer key"
