"""Handing freed memory back to the system."""

import ctypes
import platform


def release_free_memory() -> None:
    """Batches of ever-changing shapes fragment glibc's heap, which would grow by gigabytes."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
