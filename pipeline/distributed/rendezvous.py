"""How the workers of a cluster on loopback find each other: through a file.

Torch's default rendezvous is a TCP store, which listens on every interface whatever its address.
"""

import os
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray.train
from ray.train.backend import Backend
from ray.train.torch import TorchConfig
from torch import distributed

from pipeline.distributed.cluster import loopback_interface


class _FileBackend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        # Torch needs a new file for each group, and Ray may start several.
        file = backend_config.folder / uuid.uuid4().hex
        worker_group.execute(_join, backend_config.backend, file)


@dataclass
class FileRendezvous(TorchConfig):
    folder: Path = Path()

    @property
    def backend_cls(self) -> type[Backend]:
        return _FileBackend


def _join(backend: str, file: Path) -> None:
    for library in ("GLOO", "NCCL"):
        os.environ.setdefault(f"{library}_SOCKET_IFNAME", loopback_interface())
    context = ray.train.get_context()
    rank, size = context.get_world_rank(), context.get_world_size()
    store = distributed.FileStore(str(file), size)
    distributed.init_process_group(backend, store=store, rank=rank, world_size=size)
