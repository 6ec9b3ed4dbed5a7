"""The int8 runtime: ONNX Runtime on one thread a block, and as many blocks at once as torch has threads."""

import os
from collections.abc import Sequence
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


class Int8:
    """A stretch of layers is quantised when it is first run, so the weights must not change."""

    block_tokens = 256  # what a layer makes of more does not stay in a core's cache
    wave_tokens = 16384

    def __init__(self) -> None:
        self._sessions: dict[tuple[object, ...], onnxruntime.InferenceSession] = {}

    def __call__(
        self, layers: Sequence[Layer], blocks: list[Tensor], masks: list[Tensor] | None
    ) -> list[Tensor]:
        if (key := (bool(masks), *layers)) not in self._sessions:
            self._sessions[key] = _session(layers_graph(layers, masked=bool(masks)))
        session = self._sessions[key]
        inputs = [{"hidden": block.numpy()} for block in blocks]
        for given, mask in zip(inputs, masks or (), strict=False):
            given["mask"] = mask.reshape(-1, 1).numpy()
        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            outputs = list(threads.map(lambda given: session.run(None, given), inputs))
        return [torch.from_numpy(output) for (output,) in outputs]


def _session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would be planned and kept for each shape
    # Its fused form of a residual and a layer norm is several times slower than the two apart.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
