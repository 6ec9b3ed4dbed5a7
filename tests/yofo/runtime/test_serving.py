"""`yofo serve`, as a real process on loopback."""

import asyncio
import json
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest
import requests

from pipeline.cli.export import export
from tests.helpers.browser import opened
from tests.helpers.commands import run, user_environment
from tests.helpers.tickets import CUES, tickets
from yofo import RationaleClassifier, Rationalizer
from yofo.runtime.serving.batcher import MOST_WAITING_TEXTS, Batcher, Busy

TEXTS, LABELS = map(list, zip(*tickets(90, seed=5), strict=True))
TOKEN = "a token that is long enough"
CHOICE = {"type": "choice", "instructions": "Which team?", "criteria": dict.fromkeys(CUES)}


@pytest.fixture(scope="module")
def model(encoder, tmp_path_factory):
    fitted = RationaleClassifier(encoder=encoder, settings={"k": 1}, verbose=False)
    fitted.fit(*zip(*tickets(90), strict=True)).save_pretrained(
        folder := tmp_path_factory.mktemp("served") / "model"
    )
    return folder


@contextmanager
def started(*command, cwd=None, **environment):
    """Its address and its process."""
    arguments = [*map(str, command), "--port", "0"]
    with subprocess.Popen(
        arguments, cwd=cwd, env=user_environment() | environment, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield re.search(r"http://\S+\d", process.stderr.readline())[0], process
        finally:
            process.terminate()
        assert not process.stderr.read()  # it logs no text, and nothing else either


@pytest.fixture(scope="module")
def server(model):
    with started("yofo", "serve", model) as (address, process):
        yield address, process


def post(address, path="/explain", headers=None, **body):
    return requests.post(address + path, json=body, headers=headers, timeout=60)


def test_concurrent_requests_get_the_answers_of_explain_for_their_own_texts(server, model):
    options = [{}, {"sparsity": 0.5}, {"label": "fault", "aspects": ["label"]}] * 30
    with ThreadPoolExecutor(32) as pool:
        replies = list(
            pool.map(
                lambda text, given: post(server[0], texts=[text, ""], **given).json(),
                TEXTS,
                options,
            )
        )
    exact, digest = (
        Rationalizer.from_pretrained(model),
        requests.get(f"{server[0]}/health", timeout=9).json()["model"],
    )
    for text, given, (ours, empty) in zip(TEXTS, options, replies, strict=True):
        theirs = exact.explain(text, **given)[0].to_dict()
        assert (ours["text"], ours["model"], empty["note"]) == (text, digest, "empty text")
        ours, theirs = (one["aspects"]["label"] for one in (ours, theirs))
        assert ours["probabilities"] == pytest.approx(theirs["probabilities"], abs=1e-5)
        assert [span["start"] for span in ours["spans"]] == [
            span["start"] for span in theirs["spans"]
        ]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists a process's libraries")
def test_it_loads_no_torch(server):
    post(server[0], texts=TEXTS[:1])
    libraries = " ".join(one.path for one in psutil.Process(server[1].pid).memory_maps())
    assert ("onnxruntime" in libraries, "libtorch" in libraries) == (True, False)


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        ({"text": "secret"}, 422, "texts: Field required"),
        ({"texts": ["secret"], "sparsty": 0.3}, 422, "sparsty"),
        ({"texts": ["secret"], "label": "falt"}, 422, "Did you mean"),
        ({"texts": [["secret", "query"]]}, 422, "has no query"),
        ({"texts": ["secret"] * 257}, 422, "at most 256"),
        ({"texts": ["secret " * 150_000]}, 413, "1,000,000 bytes"),
    ],
)
def test_a_bad_request_is_refused_without_its_text(server, body, status, said):
    reply = post(server[0], **body)
    assert (reply.status_code, said in reply.json()["detail"], "secret" in reply.text) == (
        status,
        True,
        False,
    )


def test_a_body_in_chunks_and_a_foreign_host_are_refused(server):
    chunks, headers = (b" " * 100_000 for _ in range(11)), {"Content-Type": "application/json"}
    assert (
        requests.post(f"{server[0]}/explain", chunks, headers=headers, timeout=9).status_code == 413
    )
    assert post(server[0], headers={"Host": "example.org"}, texts=["a"]).status_code == 421


def test_the_metrics_count_classes_and_the_schema_describes_an_answer(server):
    def counts():
        page = requests.get(f"{server[0]}/metrics", timeout=9).text
        names = (
            'labels_total{aspect="label",label="fault"}',
            'requests_total{path="/explain",status="200"}',
        )
        return [float(re.search(rf"yofo_{name} (.*)", page)[1]) for name in names]

    fault = TEXTS[LABELS.index("fault")]
    (answer,), before = post(server[0], texts=[fault]).json(), counts()
    post(server[0], texts=[fault] * 3)
    assert counts() == [before[0] + 3, before[1] + 1]
    schemas = requests.get(f"{server[0]}/openapi.json", timeout=9).json()["components"]["schemas"]
    assert answer.keys() <= schemas["Answer"]["properties"].keys()
    assert answer["aspects"]["label"].keys() <= schemas["AspectAnswer"]["properties"].keys()


def test_system_one_answers_its_own_question_and_no_other(server):
    def asked(question):
        return post(
            server[0], "/v1/systemone", model="large", state=TEXTS[0], questions={"team": question}
        )

    answer = asked(CHOICE).json()["answers"]["team"]
    assert (answer["choice"], sum(answer["probabilities"].values())) == (
        LABELS[0],
        pytest.approx(1),
    )
    assert CUES[LABELS[0]] in " ".join(span["text"] for span in answer["evidence"])
    for other in (CHOICE | {"criteria": {"yes": None, "no": None}}, {"type": "noul"}):
        assert "not trained on the question 'team'" in asked(other).json()["detail"]


def test_a_student_learns_from_it(server, encoder, no_answers, monkeypatch):
    monkeypatch.setenv("YOFO_TEACHER_URL", server[0])
    student = RationaleClassifier(
        encoder=encoder, classes=[*CUES], teacher="server:yofo", verbose=False
    )
    student.fit([text for text, _ in tickets(150, seed=2)])
    assert student.rationalizer_.record.zero_shot == "server:yofo"
    assert student.score(TEXTS, LABELS) > 0.8


def test_the_page_shows_the_marks_as_one_types_and_markup_stays_text(server):
    typed = "<img src=x onerror=alert(1)> the <i>parcel</i> 😡 is late"
    with opened() as page:
        page.goto(server[0])
        page.locator("#text").press_sequentially(typed)
        page.locator("#answer p", has_text="is late").wait_for()
        assert page.inner_text("#answer p") == typed
        assert page.inner_text("#answer h2").startswith("label: delivery (")
        assert "parcel" in page.inner_text("#answer mark")
        assert not page.locator("img, i").count()


def test_another_host_needs_a_token(model):
    assert (
        "Set YOFO_SERVE_TOKEN"
        in run("yofo", "serve", model, "--host", "0.0.0.0", fails=True).stderr
    )


def test_an_export_serves_itself_and_finishes_its_requests_when_stopped(model, tmp_path):
    export(str(model), tmp_path / "export")
    command, key = (
        (sys.executable, "-m", "yofo_runtime.serving"),
        {"Authorization": f"Bearer {TOKEN}"},
    )
    with started(*command, cwd=tmp_path / "export", YOFO_SERVE_TOKEN=TOKEN) as (address, process):
        assert post(address, texts=["a"]).status_code == 401
        assert requests.get(f"{address}/metrics", timeout=9).status_code == 401
        with ThreadPoolExecutor(1) as pool:
            reply = pool.submit(post, address, headers=key, texts=[" ".join(TEXTS[:70])] * 256)
            while (
                "waiting_texts 256"
                not in requests.get(f"{address}/metrics", headers=key, timeout=9).text
            ):
                assert not reply.done()
                time.sleep(0.01)
            process.send_signal(signal.SIGTERM)
        assert len(json.loads(reply.result().text)) == 256
        process.wait(30)


def test_waiting_requests_share_a_pass_and_a_full_queue_refuses():
    passes = []

    def answer(texts, option):
        passes.append(len(texts))
        return [text + option for text in texts]

    async def main():
        batcher = Batcher(answer)
        calls = [batcher([str(n)], "ab"[n % 2]) for n in range(MOST_WAITING_TEXTS + 1)]
        return await asyncio.gather(*calls, return_exceptions=True), await batcher(["x"], "a")

    (*answers, refused), later = asyncio.run(main())
    assert answers == [[f"{n}{'ab'[n % 2]}"] for n in range(MOST_WAITING_TEXTS)]
    assert (type(refused), later, passes) == (Busy, ["xa"], [MOST_WAITING_TEXTS // 2] * 2 + [1])
