"""How the workers find each other.

Torch's default rendezvous is a TCP store, which listens on every interface whatever its address.
So on loopback they meet through a file.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import psutil
import ray.train
from ray.train.backend import Backend
from ray.train.torch import TorchConfig
from torch import distributed


@dataclass
class Rendezvous(TorchConfig):
    folder: Path | None = None  # without one, they meet over the network

    @property
    def backend_cls(self) -> type[Backend]:
        return _FileBackend if self.folder else _NetworkBackend


class _FileBackend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        # Torch needs a new file for each group, and Ray may start several.
        worker_group.execute(_join, backend_config.backend, backend_config.folder / uuid4().hex)


class _NetworkBackend(TorchConfig().backend_cls):  # type: ignore[misc]
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        worker_group.execute(lambda: _use_interface_of(ray.util.get_node_ip_address()))
        super().on_start(worker_group, backend_config)


def _use_interface_of(address: str) -> None:
    """Gloo would listen where the host's name resolves to, which on Debian is 127.0.1.1."""
    for name, addresses in psutil.net_if_addrs().items():
        for library in ("GLOO", "NCCL") if any(one.address == address for one in addresses) else ():
            os.environ.setdefault(f"{library}_SOCKET_IFNAME", name)


def _join(backend: str, file: Path) -> None:
    _use_interface_of("127.0.0.1")
    context = ray.train.get_context()
    rank, size = context.get_world_rank(), context.get_world_size()
    store = distributed.FileStore(str(file), size)
    distributed.init_process_group(backend, store=store, rank=rank, world_size=size)
