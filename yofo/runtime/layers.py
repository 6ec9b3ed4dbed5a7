"""Transformer layers on ONNX Runtime, which takes blocks of windows of one length, with a thread for each."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BLOCK_TOKENS = 256  # the activations of a larger block do not stay in a core's cache

Rows = NDArray[np.int64]


def usable_threads() -> int:
    """As many as OMP_NUM_THREADS says, which Ray sets for its workers, or else one for each core."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, int(asked) if asked.isdecimal() else cores or 1)


def open_session(graph: bytes, weights: dict[str, np.ndarray]) -> Any:
    # ONNX Runtime reads this when it starts, and would otherwise report its use to its maker.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would be planned and kept for each shape
    # Its fused form of a residual and a layer norm is several times slower than the two apart on some CPUs.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, weights.values()))
    options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def for_each_block(work: Callable[[Rows, int], None], lengths: Sequence[int], threads: int) -> None:
    rows, sizes = zip(*blocks(lengths), strict=True)
    if min(threads, len(rows)) == 1:  # a thread's start would delay one text's answer
        list(map(work, rows, sizes))
        return
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, rows, sizes))


def blocks(lengths: Sequence[int]) -> Iterator[tuple[Rows, int]]:
    """Each block's windows and their length. The longest go first, so that the threads end together."""
    given = np.array(lengths)
    for length in np.unique(given)[::-1].tolist():
        rows, size = np.flatnonzero(given == length), max(1, _BLOCK_TOKENS // length)
        for first in range(0, len(rows), size):
            yield rows[first : first + size], length
