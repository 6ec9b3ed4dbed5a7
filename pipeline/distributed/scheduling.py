"""Waiting on a Ray cluster: for busy resources without a limit, for a lost node with a timeout."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

import ray

from pipeline.distributed.resources import Node
from pipeline.process.entry import int_from_environment
from yofo.errors import UserError, log

T = TypeVar("T")

_POLL_SECONDS = 2


def live_nodes() -> list[Node]:
    resources = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [Node(int(has.get("CPU", 0)), int(has.get("GPU", 0))) for has in resources]


def lost_nodes() -> list[str]:
    """The names of the nodes that died and have not rejoined."""
    nodes = ray.nodes()
    alive = {node["NodeName"] for node in nodes if node["Alive"]}
    return sorted({node["NodeName"] for node in nodes} - alive)


def wait_for_nodes(plan: Callable[[list[Node]], T]) -> T:
    """Return `plan(live nodes)`. If it raises while a node is lost, retry until the timeout."""
    timeout = int_from_environment("YOFO_NODE_WAIT_SECONDS", 300)
    deadline = None
    while True:
        lost = ", ".join(lost_nodes())
        try:
            return plan(live_nodes())
        except UserError as error:
            if not lost and deadline is None:
                raise
            if deadline is None:
                deadline = time.monotonic() + timeout
                log.info("The Ray node %s is lost. Waiting up to %d s for a node.", lost, timeout)
            if time.monotonic() > deadline:
                raise UserError(
                    f"The Ray node {lost} was lost, and none took its place in {timeout} s. Start "
                    f"it and run this again, which resumes. Without it: {error}"
                ) from error
        time.sleep(_POLL_SECONDS)


def wait_for_resources(plan: Callable[[list[Node]], Node], workers: int) -> Node:
    """Wait until all workers' resources are free, and return what one worker needs."""
    polls = 0
    while True:
        needs, free = wait_for_nodes(plan), ray.available_resources()
        cpus, gpus = free.get("CPU", 0), free.get("GPU", 0)
        if cpus >= workers * needs.cpus and gpus >= workers * needs.gpus:
            return needs
        # Ray takes a moment to count the resources that this run has just released.
        if (polls := polls + 1) == 3:
            log.info("The cluster is busy. Waiting for a turn.")
        time.sleep(_POLL_SECONDS)


def on_loopback() -> bool:
    addresses = [node["NodeManagerAddress"] for node in ray.nodes() if node["Alive"]]
    return not os.environ.get("RAY_ADDRESS") or all(one.startswith("127.") for one in addresses)


def pinned_to(node_id: str) -> dict[str, object]:
    """Options for a task or an actor that must not wait for a CPU."""
    return {"num_cpus": 0, "label_selector": {"ray.io/node-id": node_id}}
