"""Mixed precision, where the hardware has bfloat16. Emulated, it is many times slower than float32."""

from typing import Literal

import torch

Precision = Literal["auto", "float32"]


def mixed_precision(precision: Precision, device: torch.device) -> torch.autocast:
    enabled = precision == "auto" and _has_bfloat16(device)
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
