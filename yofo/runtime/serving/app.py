"""The routes. No text is logged, and no error repeats one."""

import json
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..errors import UserError
from ..explainer import Explainer
from ..explanation import Explanation
from ..inputs import as_texts
from ..scored import ScoreExplanation
from .batcher import MOST_WAITING_CHARACTERS, MOST_WAITING_TEXTS, Batcher, Busy
from .guard import MOST_BYTES
from .schema import MOST_TEXTS, Answer, ExplainRequest, Options, SystemOneRequest
from .system_one import answers_to, aspect_for

EXPLAIN, SYSTEM_ONE = "/explain", "/v1/systemone"
_LIMITS = {
    "bytes_a_request": MOST_BYTES,
    "texts_a_request": MOST_TEXTS,
    "waiting_texts": MOST_WAITING_TEXTS,
    "waiting_characters": MOST_WAITING_CHARACTERS,
}
_POLICY = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'none'"
_SECONDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class _Metrics:
    def __init__(self) -> None:
        self.registry = shared = CollectorRegistry()
        ProcessCollector(registry=shared)
        self.requests = Counter(
            "yofo_requests", "Requests to the model.", ["path", "status"], registry=shared
        )
        self.seconds = Histogram(
            "yofo_request_seconds", "Their latency.", ["path"], registry=shared, buckets=_SECONDS
        )
        self.texts = Counter("yofo_texts", "Texts that were answered.", ["aspect"], registry=shared)
        self.labels = Counter(
            "yofo_labels", "Texts that got each class.", ["aspect", "label"], registry=shared
        )
        self.unsure = Counter(
            "yofo_unsure", "Texts of which it was unsure.", ["aspect"], registry=shared
        )
        self.waiting = Gauge(
            "yofo_waiting_texts", "Texts that are not answered yet.", registry=shared
        )

    def count(self, whole: Explanation) -> None:
        for name, answer in () if whole.empty else whole.aspects.items():
            self.texts.labels(name).inc()
            self.unsure.labels(name).inc(answer.unsure)
            given = (
                [answer.label] if answer.labels is None else [one.label for one in answer.labels]
            )
            for label in () if isinstance(answer, ScoreExplanation) else given:
                self.labels.labels(name, label).inc()

    def timing(self, app: ASGIApp) -> ASGIApp:
        async def timed(scope: Scope, receive: Receive, send: Send) -> None:
            started, path = time.perf_counter(), scope.get("path")

            async def sending(message: Message) -> None:
                if message["type"] == "http.response.start":
                    self.requests.labels(path, message["status"]).inc()
                    self.seconds.labels(path).observe(time.perf_counter() - started)
                await send(message)

            await app(scope, receive, sending if path in (EXPLAIN, SYSTEM_ONE) else send)

        return timed


def make_app(explainer: Explainer, digest: str) -> ASGIApp:
    limits = ", ".join(f"{name.replace('_', ' ')}: {most:,}" for name, most in _LIMITS.items())
    # FastAPI's pages of documentation would fetch their scripts from elsewhere.
    app = FastAPI(
        title="YOFO",
        version=digest,
        description=f"The limits are {limits}.",
        docs_url=None,
        redoc_url=None,
    )
    metrics = _Metrics()

    def explained(texts: Sequence[str], options: Options) -> list[Explanation]:
        return explainer.explain(texts, **{k: v for k, v in options if k != "top"})

    batcher = Batcher[Options, Explanation](explained)
    metrics.waiting.set_function(lambda: batcher.texts)

    async def answered(given: Sequence[Any], options: Options) -> list[Explanation]:
        # One request's fault must not fail its batch.
        texts = as_texts(given, explainer.reads_query)
        try:
            answers = await batcher(texts, options)
        except (UserError, Busy):
            raise
        except Exception as error:  # its message may quote a text
            logging.getLogger("yofo").error(
                "A request ended in a %s, which is a bug.", type(error).__name__
            )
            raise HTTPException(500, "The model failed on this request.") from None
        for whole in answers:
            metrics.count(whole)
        return answers

    @app.post(EXPLAIN, response_model=list[Answer])
    async def explain(request: ExplainRequest) -> Response:
        """Classify texts and mark their rationales."""
        options = Options.model_construct(**{k: v for k, v in request if k != "texts"})
        answers = await answered(request.texts, options)
        return _json([whole.to_dict(request.top) | {"model": digest} for whole in answers])

    @app.post(SYSTEM_ONE)
    async def system_one(request: SystemOneRequest) -> Response:
        """Answer a question whose options are the model's classes."""
        if explainer.reads_query:
            raise UserError(
                f"This model reads a query, for which System One has no place. Use {EXPLAIN}."
            )
        aspects = [aspect_for(*pair, explainer.known_aspects) for pair in request.questions.items()]
        (whole,) = await answered(
            [request.state], Options(aspects=tuple(one.name for one in aspects))
        )
        return _json({"model": digest, "answers": answers_to(request.questions, aspects, whole)})

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {
            "status": "ok",
            "model": digest,
            "reads_query": explainer.reads_query,
            "limits": _LIMITS,
        }

    @app.get("/metrics")
    async def prometheus() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    page, script = (
        Path(__file__).with_name(name).read_text(encoding="utf-8")
        for name in ("page.html", "page.js")
    )
    app.add_route("/", lambda _: HTMLResponse(page, headers={"Content-Security-Policy": _POLICY}))
    app.add_route("/page.js", lambda _: Response(script, media_type="text/javascript"))
    for kind, handler in _REFUSALS.items():
        app.add_exception_handler(kind, handler)
    return metrics.timing(app)


def _json(content: Any) -> Response:
    return Response(json.dumps(content), media_type="application/json")


async def _mistaken(_: Request, error: Any) -> Response:
    return Response(json.dumps({"detail": str(error)}), 422, media_type="application/json")


async def _malformed(request: Request, error: Any) -> Response:
    """FastAPI's own answer would repeat the input."""
    first = error.errors()[0]
    where = ".".join(str(part) for part in first["loc"][1:]) or "The body"
    return await _mistaken(
        request, f"{where}: {first['msg']}. Send JSON, as /openapi.json describes."
    )


async def _busy(_: Request, __: Any) -> Response:
    return JSONResponse(
        {"detail": "Too many texts are waiting. Try again."}, 429, {"Retry-After": "1"}
    )


_REFUSALS: dict[type[Exception], Callable[[Request, Any], Awaitable[Response]]] = {
    UserError: _mistaken,
    RequestValidationError: _malformed,
    Busy: _busy,
}
