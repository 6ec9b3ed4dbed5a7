"""Which device computes. A GPU counts only if torch can run a kernel on it."""

import sys
import warnings
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from yofo.errors import UserError, log

if TYPE_CHECKING:
    import torch

Device = Literal["auto", "cpu", "gpu"]


@cache
def usable_gpus() -> tuple[int, ...]:
    """Their CUDA indices. The driver also lists GPUs that are too old for this build of torch."""
    import torch

    faults = {index: fault_of(f"cuda:{index}") for index in range(torch.cuda.device_count())}
    for index, fault in faults.items():
        if fault:
            log.warning("GPU %d is left out, since torch cannot run on it: %s", index, fault)
    return tuple(index for index, fault in faults.items() if not fault)


def is_surely_cpu(name: str) -> bool:
    """Whether `choose_device` would give the CPU, where that can be told without importing torch."""
    drivers = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")  # of CUDA, of ROCm, and of both under WSL
    may_have_gpu = sys.platform == "win32" or any(Path(driver).exists() for driver in drivers)
    return name == "cpu" or (name == "auto" and not (may_have_gpu and find_spec("torch")))


def choose_device(name: str = "auto") -> "torch.device":
    """`name` is auto, gpu, or one of torch's, such as cpu, cuda:1 or mps."""
    import torch

    if name in ("auto", "gpu") and usable_gpus():
        return torch.device("cuda", usable_gpus()[0])
    if name == "gpu":
        raise UserError(
            f"The device is gpu, but there is no GPU that torch {torch.__version__} can use. "
            "Choose auto or cpu."
        )
    if name != "auto" and (fault := fault_of(name)):
        raise UserError(f"torch cannot run on the device {name!r}: {fault} Choose auto or cpu.")
    return torch.device("cpu" if name == "auto" else name)


def fault_of(device: str) -> str | None:
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            (torch.ones(1, device=device) + 1).item()
    except Exception as error:  # each of torch's backends has errors of its own
        return f"{str(error).splitlines()[0].split('. ')[0].rstrip('.')}."
    return None
