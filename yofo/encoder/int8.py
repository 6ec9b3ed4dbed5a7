"""The int8 backend. ONNX Runtime takes blocks of windows of one length, with a thread for each."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

from yofo.encoder.layer import Layer
from yofo.errors import UserError

# ONNX Runtime reads this when it starts, and would otherwise report its use to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
try:
    import onnxruntime

    from yofo.encoder.int8_graph import layers_graph
except ModuleNotFoundError as error:
    raise UserError(
        f"The int8 backend needs {error.name}, which is not installed. Install YOFO with its "
        "extra, as in `pip install '.[int8]'`, or leave the backend out."
    ) from error

_BLOCK_TOKENS = 256  # the activations of a larger block do not stay in a core's cache


class Int8:
    """A stretch of layers is quantised when it is first run, so the weights must not change."""

    def __init__(self) -> None:
        self._sessions: dict[tuple[object, ...], onnxruntime.InferenceSession] = {}

    def __call__(
        self, layers: Sequence[Layer], hidden: Tensor, real: Tensor, mask: Tensor | None
    ) -> Tensor:
        """As `Encoder.run`, with a mask that acts after the softmax."""
        if (key := (mask is not None, *layers)) not in self._sessions:
            self._sessions[key] = _session(layers_graph(layers, masked=mask is not None))

        def run(rows: Tensor, length: int) -> None:
            given = {"hidden": hidden[rows, :length].numpy()}
            if mask is not None:
                given["mask"] = mask[rows, :length].reshape(-1, 1).numpy()
            output[rows.numpy(), :length] = self._sessions[key].run(None, given)[0]

        output = torch.zeros_like(hidden).numpy()
        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            list(threads.map(run, *zip(*blocks(real.sum(1)), strict=True)))
        return torch.from_numpy(output)


def blocks(lengths: Tensor) -> Iterator[tuple[Tensor, int]]:
    """Each block's windows and their length. The longest go first, so that the threads end together."""
    for length in reversed(lengths.unique().tolist()):
        for rows in (lengths == length).nonzero()[:, 0].split(max(1, _BLOCK_TOKENS // length)):
            yield rows, length


def _session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would be planned and kept for each shape
    # Its fused form of a residual and a layer norm is several times slower than the two apart.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
