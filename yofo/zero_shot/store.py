"""Every answer that a teacher has given on this machine, so that none is paid for twice."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from threading import Lock
from typing import NamedTuple

from yofo.atomic import CACHE_VARIABLE, cache_folder
from yofo.errors import UserError
from yofo.progress import progress_bar
from yofo.zero_shot.model import Logits, Question, Runner, ZeroShotModel


class Answer(NamedTuple):
    logits: Logits
    seconds: float  # its share of the time that the answers took


def answers_to(
    questions: Sequence[Question], model: ZeroShotModel, run: Runner, progress: bool = True
) -> list[Answer]:
    """The model is asked only those that it has never answered."""
    identity = type(model).__name__, model.identity()
    # The store has no text, only these hashes.
    keys = {one: hashlib.sha256(json.dumps([identity, one]).encode()).digest() for one in questions}
    with _database() as database:
        answers = {}
        for question, key in keys.items():
            query = database.execute("SELECT logits, seconds FROM answers WHERE key = ?", (key,))
            if stored := query.fetchone():
                answers[question] = Answer(json.loads(stored[0]), stored[1])
        if new := [question for question in keys if question not in answers]:
            model.prepare(len(new))
            lock, last = Lock(), time.monotonic()

            def keep(batch: Sequence[Question], logits: list[Logits]) -> None:
                nonlocal last
                with lock, database:
                    before, last = last, time.monotonic()
                    for question, row in zip(batch, logits, strict=True):
                        answer = Answer(
                            [round(one, 3) for one in row], (last - before) / len(batch)
                        )
                        values = keys[question], json.dumps(answer.logits), answer.seconds
                        database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", values)
                        answers[question] = answer
                    bar.update(len(batch))

            with progress_bar("teach", len(new), "text", disable=not progress) as bar:
                model.answer(new, keep, run)
    return [answers[question] for question in questions]


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    path = cache_folder() / "answers.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)  # a hash confirms a guess of its text
        database = sqlite3.connect(path, timeout=60, check_same_thread=False)
        database.execute(
            "CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, logits TEXT, seconds REAL)"
        )
    except (OSError, sqlite3.Error) as error:
        raise UserError(
            f"The teacher's answers cannot be kept in {path} ({error}). "
            f"Set {CACHE_VARIABLE} to a folder that you may write."
        ) from error
    with closing(database):
        yield database
