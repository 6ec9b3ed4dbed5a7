"""When glibc hands freed memory back to the system."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # mallopt's names for them


def reuse_freed_memory() -> None:
    """By default each layer's output is new memory, and its page faults cost a fifth of the time."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 32 * 2**20)
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 256 * 2**20)


def release_free_memory() -> None:
    """Batches of ever-changing shapes fragment glibc's heap, which would grow by gigabytes."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
