"""Which device runs a neural model, and in what precision."""

from functools import cache

import torch
from llvmlite.binding import get_host_cpu_features

from vaxx.exceptions import VaxxError


def best_device() -> torch.device:
    """CUDA or Apple's MPS when present, and otherwise the processor."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def arithmetic(device: torch.device, precision: str) -> torch.autocast:
    """A context that multiplies in bfloat16; for "auto", only where hardware does it natively."""
    if precision not in ("auto", "float32", "bfloat16"):
        raise VaxxError(f"precision must be auto, float32 or bfloat16, not {precision!r}.")
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and _cpu_supports_bfloat16()
    reduced = precision == "bfloat16" or (precision == "auto" and native)
    return torch.autocast(device.type if reduced else "cpu", torch.bfloat16, enabled=reduced)


@cache
def _cpu_supports_bfloat16() -> bool:
    # Older torch versions have no public function that reports this instruction set.
    try:
        return get_host_cpu_features().get("avx512bf16", False)
    except RuntimeError:  # LLVM cannot detect the features of this platform
        return False
