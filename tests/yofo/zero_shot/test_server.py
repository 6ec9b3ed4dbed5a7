"""A teacher on a server: what is sent, how often, and what its failures look like."""

import socket
import subprocess
import time
from collections import Counter
from contextlib import suppress
from threading import Event, Lock

import httpx
import pytest

from tests.helpers.commands import BIN, run, user_environment
from tests.helpers.teachers import answer_by_cue, save_chat_model, serving
from tests.helpers.tickets import CUES, tickets, write_csv
from yofo import UserError
from yofo.zero_shot.model import Option, Question
from yofo.zero_shot.server import Server
from yofo.zero_shot.store import answers_to

pytestmark = pytest.mark.usefixtures("no_answers")

ROWS, KEY = tickets(12), "sk-0123456789abcdef"
OPTIONS = tuple(Option(name, name) for name in CUES)


@pytest.fixture
def ask(monkeypatch):
    def answers(address, independent=False):
        monkeypatch.setenv("YOFO_TEACHER_URL", address)
        monkeypatch.setenv("YOFO_TEACHER_KEY", KEY)
        questions = [Question(text, OPTIONS, independent) for text, _ in ROWS]
        return answers_to(questions, Server("server:big"), None, False)

    return answers


@pytest.mark.parametrize(
    ("ending", "independent"), [("", False), ("/v1/", True), ("/v1/systemone", False)]
)
def test_it_says_how_many_texts_go_where_before_the_first_does(ask, caplog, ending, independent):
    said = []
    with serving(lambda one: said.append(caplog.text) or answer_by_cue(one)) as (address, requests):
        answers = ask(address + ending, independent)
    assert f"12 texts are sent to {address.removeprefix('http://')}" in said[0]
    assert {(one["path"], one["model"], one["key"]) for one in requests} == {
        ("/v1/systemone", "big", f"Bearer {KEY}")
    }
    assert [[*CUES][one.logits.index(max(one.logits))] for one in answers] == [
        label for _, label in ROWS
    ]
    assert {one["type"] for one in requests[0]["questions"].values()} == {
        "noul" if independent else "choice"
    }


def test_requests_overlap_up_to_their_bound(ask, monkeypatch):
    monkeypatch.setenv("YOFO_TEACHER_REQUESTS", "3")
    running, counts = set(), []

    def slow(request):
        running.add(request["state"])
        time.sleep(0.2)
        counts.append(len(running))
        running.remove(request["state"])
        return answer_by_cue(request)

    with serving(slow) as (address, _):
        ask(address)
    assert max(counts) == 3


def test_it_waits_as_long_as_a_429_asks(ask):
    times = []

    def busy_at_first(request):
        if request["state"] == ROWS[0][0]:
            times.append(time.monotonic())
            if len(times) == 1:
                return 429, {}, {"Retry-After": 2}
        return answer_by_cue(request)

    with serving(busy_at_first) as (address, _):
        assert len(ask(address)) == len(ROWS)
    assert times[1] - times[0] >= 2


def stall(request):
    time.sleep(2)
    return answer_by_cue(request)


def chances(given):
    return lambda _: (200, {"answers": {"label": {"probabilities": given}}}, {})


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (
            lambda _: (501, f"the key {KEY} broke it", {}),
            r"answered 501, .*the key \*\*\* broke it",
        ),
        (lambda _: (401, KEY, {}), "refused the key"),
        (lambda _: (404, {}, {}), "serves /v1/systemone"),
        (lambda _: (307, {}, {"Location": "/elsewhere"}), "redirects"),
        (stall, "no answer within 1 seconds"),
        (lambda _: (200, "<html>", {}), "did not answer with the probabilities"),
        (
            chances({"cat": 0.5, "dog": 0.5}),
            "answered with the classes 'cat', 'dog', and was asked about 'billing'",
        ),
        (chances(dict.fromkeys(CUES, 33)), "a probability from 0 to 1"),
    ],
)
def test_a_bad_server_gives_one_message_and_gets_no_further_texts(
    ask, monkeypatch, caplog, reply, message
):
    monkeypatch.setenv("YOFO_TEACHER_TIMEOUT", "1")
    with serving(reply) as (address, requests), pytest.raises(UserError, match=message) as refusal:
        ask(address)
    assert KEY not in f"{refusal.value} {caplog.text}"
    assert len({one["state"] for one in requests}) <= 4
    assert {one["path"] for one in requests} == {"/v1/systemone"}


def test_the_answers_before_a_failure_are_kept(ask):
    failing = {ROWS[8][0]}
    with serving(lambda one: (400, {}, {}) if one["state"] in failing else answer_by_cue(one)) as (
        address,
        requests,
    ):
        with pytest.raises(UserError, match="answered 400"):
            ask(address)
        failing.clear()
        ask(address)
    assert Counter(one["state"] for one in requests) == Counter(
        [*(text for text, _ in ROWS), ROWS[8][0]]
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_an_address_that_cannot_serve_is_named(ask):
    for address, message in {
        "": "Set YOFO_TEACHER_URL",
        "127.0.0.1:8000": "Set YOFO_TEACHER_URL",
        f"http://me:{KEY}@127.0.0.1:8000": "Put the key into YOFO_TEACHER_KEY",
        f"http://127.0.0.1:{free_port()}": "cannot be reached",
    }.items():
        with pytest.raises(UserError, match=message):
            ask(address)


@pytest.fixture
def transformers_serve(tmp_path):
    model, port = save_chat_model(tmp_path / "chat"), free_port()
    command = [
        BIN / "transformers",
        "serve",
        model,
        "--host=127.0.0.1",
        f"--port={port}",
        "--device=cpu",
    ]
    with (tmp_path / "serve.log").open("w") as log:
        server = subprocess.Popen(command, env=user_environment(), stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 240
        while True:
            with suppress(httpx.HTTPError):
                httpx.get(f"http://127.0.0.1:{port}/health").raise_for_status()
                break
            assert server.poll() is None, (tmp_path / "serve.log").read_text()
            assert time.monotonic() < deadline
            time.sleep(0.3)
        yield f"http://127.0.0.1:{port}", model
    finally:
        server.terminate()
        server.wait(60)


def test_a_killed_run_asks_transformers_serve_about_no_text_twice(
    transformers_serve, encoder, tmp_path, no_answers
):
    address, model = transformers_serve
    rows, asked, lock, held, killed = tickets(60), [], Lock(), [], Event()

    def pass_on(request):
        """Half-way it holds the requests, so that none is at the server when the run is killed."""
        with lock:
            if len(asked) < 30 or killed.is_set():
                asked.append(request["state"])
                reply = httpx.post(f"{address}/v1/systemone", json=request, timeout=120)
                return reply.status_code, reply.json(), {}
        held.append(request)
        killed.wait(120)
        return 503, {}, {}

    data = write_csv(
        tmp_path / "a.csv", [(text, label * (n < 9)) for n, (text, label) in enumerate(rows)]
    )
    command = [
        "yofo",
        "train",
        data,
        f"--teacher=server:{model}",
        f"--set=train.encoder={encoder}",
        "--set=train.epochs=1",
    ]
    with serving(pass_on) as (front, _):
        variables = {"YOFO_TEACHER_URL": front, "YOFO_TEACHER_KEY": KEY}
        with subprocess.Popen(command, cwd=tmp_path, env=user_environment() | variables) as first:
            while len(held) < 4 and first.poll() is None:
                time.sleep(0.1)
            first.kill()
        killed.set()
        assert len(asked) == 30
        done = run(*command, cwd=tmp_path, **variables)
    assert "30 texts are sent to 127.0.0.1" in done.stderr
    assert sorted(asked) == sorted(text for text, _ in rows)
    written = [
        path
        for top in (tmp_path / "yofo-run", no_answers)
        for path in top.rglob("*")
        if path.is_file()
    ]
    assert not [path for path in written if KEY.encode() in path.read_bytes()]
    assert KEY not in done.stdout + done.stderr
    assert rows[0][0].encode() not in (no_answers / "answers.sqlite").read_bytes()
