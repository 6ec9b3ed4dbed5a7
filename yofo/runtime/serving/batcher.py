"""Requests that arrive while the model is busy are answered together in its next pass."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

MOST_WAITING_TEXTS, MOST_WAITING_CHARACTERS = 2048, 4_000_000
Options = TypeVar("Options", bound=Hashable)
Answer = TypeVar("Answer")


class Busy(Exception):
    """The queue is full."""


class _Request(NamedTuple):
    texts: Sequence[str]
    answers: "asyncio.Future[list]"  # type: ignore[type-arg]


class Batcher(Generic[Options, Answer]):
    """It never waits to fill a batch, so a lone request is answered at once."""

    def __init__(self, answer: Callable[[list[str], Options], list[Answer]]) -> None:
        self._answer, self._waiting = answer, defaultdict[Options, list[_Request]](list)
        self._worker: asyncio.Task[None] | None = None
        self.texts = self._characters = 0  # that are taken, and not answered yet

    async def __call__(self, texts: Sequence[str], options: Options) -> list[Answer]:
        if (
            self.texts + len(texts) > MOST_WAITING_TEXTS
            or self._characters + sum(map(len, texts)) > MOST_WAITING_CHARACTERS
        ):
            raise Busy
        self._count(texts, 1)
        request = _Request(texts, asyncio.get_running_loop().create_future())
        self._waiting[options].append(request)
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await request.answers

    async def _work(self) -> None:
        while self._waiting:
            requests = self._waiting.pop(options := next(iter(self._waiting)))
            texts = [text for request in requests for text in request.texts]
            try:
                answers = iter(await asyncio.to_thread(self._answer, texts, options))
            except Exception as error:  # each of the requests reports it
                for request in (one for one in requests if not one.answers.done()):
                    request.answers.set_exception(error)
            else:
                for request in requests:
                    of_request = [next(answers) for _ in request.texts]
                    if not request.answers.done():  # its client may have left
                        request.answers.set_result(of_request)
            self._count(texts, -1)

    def _count(self, texts: Sequence[str], sign: int) -> None:
        self.texts += sign * len(texts)
        self._characters += sign * sum(map(len, texts))
