"""Checking that every node has this code and sees the storage that training shares."""

from contextlib import ExitStack
from typing import Any

import ray

from pipeline.distributed.scheduling import pinned_to
from pipeline.distributed.storage import Place
from pipeline.process.failures import Outage
from pipeline.workspace.fingerprints import code_fingerprint
from yofo.errors import UserError

_ANSWER_SECONDS = 180
_INSTALL = "Install the same YOFO on every node."


def require_fit_nodes(places: list[Place]) -> None:
    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    with ExitStack() as stack:
        marks = [stack.enter_context(place.marked()) for place in places]
        look = ray.remote(_look_around)
        answers = [look.options(**pinned_to(node["NodeID"])).remote(marks) for node in nodes]
        for node, answer in zip(nodes, answers, strict=True):
            _judge(f"The Ray node {node['NodeName']}", answer, places)


def _judge(node: str, answer: Any, places: list[Place]) -> None:
    try:
        fingerprint, seen = ray.get(answer, timeout=_ANSWER_SECONDS)
    except ray.exceptions.RayTaskError as error:
        reason = str(error).strip().splitlines()[-1]
        raise UserError(f"{node} cannot run YOFO ({reason}). {_INSTALL}") from error
    except ray.exceptions.RayError as error:
        raise Outage(f"{node} does not answer. Check that it is up, and run this again.") from error
    if fingerprint != code_fingerprint("distributed/worker"):
        raise UserError(f"{node} has another YOFO than this machine. {_INSTALL}")
    for place, shared in zip(places, seen, strict=True):
        if not shared:
            raise UserError(f"{node} does not share {place.path} with this machine. {place.fix}")


def _look_around(marks: list[Place]) -> tuple[str, list[bool]]:
    return code_fingerprint("distributed/worker"), list(map(_can_use, marks))


def _can_use(mark: Place) -> bool:
    try:
        if not mark.system.get_file_info(mark.path).is_file:
            return False
        mark.touch()
    except OSError:
        return False
    return True
