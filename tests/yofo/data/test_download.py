import hashlib
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest

from pipeline.cli.fetch import fetch
from yofo import UserError
from yofo.data.corpus import InputFile
from yofo.data.download import download
from yofo.data.sources import SOURCES

CONTENT = b"reviews\n" * 20_000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(404 if self.path == "/gone" else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.send_header("Content-Encoding", "gzip")  # as some servers say of a .gz file
        self.end_headers()
        self.wfile.write(CONTENT if self.path == "/whole" else CONTENT[:100])


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("path", "sha256", "message"),
    [
        ("whole", "0" * 64, "not the published file"),
        ("cut", None, "failed .*100 bytes read"),
        ("gone", None, "404"),
    ],
)
def test_a_bad_download_leaves_nothing(server, tmp_path, path, sha256, message):
    with pytest.raises(UserError, match=message):
        download(f"{server.url}/{path}", tmp_path / "file", sha256)
    assert not list(tmp_path.iterdir())


def test_fetch_downloads_only_after_consent_and_only_once(server, tmp_path, monkeypatch, capsys):
    files = [InputFile("beer/a.txt", f"{server.url}/whole", SHA256)]
    monkeypatch.setitem(SOURCES, "beer", replace(SOURCES["beer"], files=lambda aspect: files))
    monkeypatch.chdir(tmp_path)
    Path("params.yaml").write_text("prepare: {source: beer, aspect: aroma}")
    with pytest.raises(UserError, match="--yes"):
        fetch(agreed=False)
    assert server.asked == []
    fetch(agreed=True)
    fetch(agreed=True)
    assert server.asked == ["/whole"]
    assert Path("data/beer/a.txt").read_bytes() == CONTENT
    assert "100%" in capsys.readouterr().err
