"""Checking that every node has this code, can use its GPUs, and sees the storage that training shares."""

from contextlib import ExitStack
from typing import Any

import ray

from pipeline.distributed.resources import count_gpus
from pipeline.distributed.scheduling import pinned_to
from pipeline.distributed.storage import StoragePath
from pipeline.process.failures import START_SECONDS, Outage
from pipeline.workspace.fingerprints import code_fingerprint
from yofo.errors import UserError

_INSTALL = "Install the same YOFO on every node."


def require_usable_nodes(folders: list[StoragePath], use_gpus: bool) -> None:
    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    with ExitStack() as stack:
        probes = [stack.enter_context(folder.probe()) for folder in folders]
        report = ray.remote(_report_from_node)
        answers = [report.options(**pinned_to(node["NodeID"])).remote(probes) for node in nodes]
        for node, answer in zip(nodes, answers, strict=True):
            gpus = node["Resources"].get("GPU", 0) * use_gpus
            _check_report(f"The Ray node {node['NodeName']}", answer, folders, gpus)


def _check_report(node: str, answer: Any, folders: list[StoragePath], gpus: float) -> None:
    try:
        fingerprint, seen, usable = ray.get(answer, timeout=START_SECONDS)
    except ray.exceptions.RayTaskError as error:
        reason = str(error).strip().splitlines()[-1]
        raise UserError(f"{node} cannot run YOFO ({reason}). {_INSTALL}") from error
    except ray.exceptions.RayError as error:
        raise Outage(f"{node} does not answer. Check that it is up, and run this again.") from error
    if fingerprint != code_fingerprint("distributed/worker"):
        raise UserError(f"{node} has another YOFO than this machine. {_INSTALL}")
    if usable < gpus:
        raise UserError(
            f"{node} offers {gpus:g} GPUs, and its torch can run on {usable}. Install a build of torch "
            "that suits them and their driver, or set train.device to cpu."
        )
    for folder, shared in zip(folders, seen, strict=True):
        if not shared:
            raise UserError(
                f"{node} does not share {folder.path} with this machine. {folder.advice}"
            )


def _report_from_node(probes: list[StoragePath]) -> tuple[str, list[bool], int]:
    return code_fingerprint("distributed/worker"), list(map(_is_writable, probes)), count_gpus()


def _is_writable(probe: StoragePath) -> bool:
    try:
        if not probe.filesystem.get_file_info(probe.path).is_file:
            return False
        probe.touch()
    except OSError:
        return False
    return True
