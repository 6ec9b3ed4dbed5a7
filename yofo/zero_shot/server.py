"""A server that speaks System One. It is the one teacher for which texts leave the machine."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter, Retry
from urllib3.exceptions import ReadTimeoutError

from yofo.errors import UserError, log
from yofo.zero_shot.model import Keep, Logits, Question, Runner, ZeroShotModel
from yofo.zero_shot.names import SERVER
from yofo.zero_shot.system_one import MOST_OPTIONS, logits_in, request_for

URL, KEY = "YOFO_TEACHER_URL", "YOFO_TEACHER_KEY"
TIMEOUT, REQUESTS = "YOFO_TEACHER_TIMEOUT", "YOFO_TEACHER_REQUESTS"
_BUSY = (429, 500, 502, 503, 504)
_KEPT = "The answers so far are kept."
_REASON_CHARACTERS = 200


class Server(ZeroShotModel):
    most_options = MOST_OPTIONS

    def __init__(self, name: str) -> None:
        self.name, self._model = name, name.removeprefix(SERVER)
        if not self._model:
            raise UserError(f"The teacher {name} names no model. Write it as in {SERVER}MODEL.")

    def identity(self) -> str:
        return f"{self._model}@{_address()}"

    def prepare(self, texts: int) -> None:
        host = urlsplit(_address()).netloc
        log.warning(
            "Note: %s texts are sent to %s, for the teacher %s.", f"{texts:,}", host, self.name
        )

    def answer(self, questions: Sequence[Question], keep: Keep, run: Runner) -> None:
        at_once, timeout, stop = round(_number(REQUESTS, 4)), _number(TIMEOUT, 120), Event()

        def ask(question: Question) -> None:
            if not stop.is_set():
                try:
                    keep([question], [self._logits(session, question, timeout)])
                except BaseException:
                    stop.set()
                    raise

        # On the way out, the pool waits for the requests in flight, whose answers are paid for.
        with _session(at_once) as session, ThreadPoolExecutor(at_once) as pool:
            try:
                for done in as_completed([pool.submit(ask, one) for one in questions]):
                    done.result()
            finally:
                stop.set()

    def _logits(self, session: requests.Session, question: Question, timeout: float) -> Logits:
        body, where = {"model": self._model} | request_for(question), f"The server in {URL}"
        try:
            # A redirect would send the texts to a server that the user has not named.
            reply = session.post(_address(), json=body, timeout=timeout, allow_redirects=False)
        except requests.RequestException as error:
            cause = getattr(error.args[0], "reason", error.args[0]) if error.args else None
            if isinstance(cause, ReadTimeoutError):
                raise UserError(
                    f"{where} gave no answer within {timeout:g} seconds. Check it, or raise {TIMEOUT}. {_KEPT}"
                ) from None
            raise UserError(
                f"{where} cannot be reached ({type(cause).__name__}). Check the address, and that it runs. {_KEPT}"
            ) from None
        if reply.status_code != 200:
            raise UserError(f"{where} {_refusal(reply)} {_KEPT}")
        try:
            answers = reply.json()["answers"]
        except (ValueError, KeyError, TypeError):
            answers = None
        return logits_in(answers, question, self.name)


def _address() -> str:
    """A user may give the server's root, its /v1, or the whole address."""
    given = os.environ.get(URL, "").strip().rstrip("/")
    try:
        parts = urlsplit(given)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise UserError(
            f"A teacher on a server needs its address. Set {URL}, as in http://127.0.0.1:8000."
        )
    if "@" in parts.netloc or parts.query:
        raise UserError(f"{URL} may hold an address alone. Put the key into {KEY}.")
    return given.removesuffix("/systemone").removesuffix("/v1") + "/v1/systemone"


def _key() -> str:
    if not ((key := os.environ.get(KEY, "").strip()).isascii() and key.isprintable()):
        raise UserError(f"{KEY} has a line break or a letter that no key has. Copy it again.")
    return key


def _number(variable: str, usual: float) -> float:
    given = os.environ.get(variable, "").strip() or str(usual)
    if not given.isdecimal() or not int(given):
        raise UserError(f"{variable} is {given!r}. Set it to a whole number over 0.")
    return int(given)


def _session(at_once: int) -> requests.Session:
    """It waits as long as Retry-After asks, and else twice as long each time."""
    retry = Retry(
        total=6,
        connect=2,
        read=1,
        other=0,
        status_forcelist=_BUSY,
        allowed_methods=None,
        backoff_factor=0.5,
        raise_on_status=False,
        retry_after_max=300,
    )
    session, key = requests.Session(), _key()
    session.mount(_address(), HTTPAdapter(pool_maxsize=at_once, max_retries=retry))

    def authorise(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers.update({"Authorization": f"Bearer {key}"} if key else {})
        return request

    session.auth = authorise  # as a header, the key would be replaced by one from ~/.netrc
    return session


def _refusal(reply: requests.Response) -> str:
    status = reply.status_code
    if status in (401, 403):
        return f"refused the key ({status}). Check {KEY}."
    if status == 429:
        return f"still has too many requests (429). Lower {REQUESTS}, or try later."
    if reply.is_redirect:
        return f"redirects ({status}), and texts go only where you say. Set the final address."
    said = " ".join(reply.text.split())
    said = (said.replace(key, "***") if (key := _key()) else said)[:_REASON_CHARACTERS]
    fix = (
        "Try later."
        if status >= 500
        else "Check the model's name, and that it serves /v1/systemone."
    )
    return f"answered {status}{f', {said!r}' * bool(said)}. {fix}"
