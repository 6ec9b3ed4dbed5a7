"""Layers as an ONNX graph, whose matrix products are in float32 or int8.

In int8, each token is quantised by a scale of its own. The usual single scale for a batch would let dropped
sentences, and other texts, change a prediction.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from yofo.runtime.model import LAYER_WEIGHTS
from yofo.runtime.weights import Weights

_TOKEN_LEVELS = 127
# Processors without VNNI add pairs of products in 16 bits, which larger weights would overflow.
_WEIGHT_LEVELS = 63
_CONTRIB = "com.microsoft"
_ACTIVATIONS = {
    "gelu": ("Gelu", _CONTRIB),
    "gelu_new": ("FastGelu", _CONTRIB),
    "relu": ("Relu", ""),
}


class _Quantised(NamedTuple):
    levels: str  # (token, feature), around 128
    peaks: str  # (token, 1): the value of the highest level


def layers_graph(
    weights: dict[str, np.ndarray], config: dict[str, Any], depths: Sequence[int], int8: bool
) -> tuple[bytes, dict[str, np.ndarray]]:
    """From `hidden`, (window, token, hidden), to the same after each of these numbers of layers.

    The graph only names its weights, which come back beside it. In float32 they are the model's own.
    """
    if not config["layers"]:
        return b"", {}
    graph = _Graph(Weights(weights), config, int8)
    outputs = [graph.flat("hidden")]
    for layer in range(config["layers"]):
        outputs.append(graph.layer(f"{LAYER_WEIGHTS}{layer}", outputs[-1]))
    return graph.model([graph.by_window(outputs[depth]) for depth in depths]), graph.named


class _Graph:
    """A value is known by its name. Unless it says otherwise, it is (window * token, feature)."""

    def __init__(self, weights: Weights, config: dict[str, Any], int8: bool) -> None:
        self._weights, self._config, self._int8 = weights, config, int8
        self.named: dict[str, np.ndarray] = {}
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._flat_shape = self._constant([-1, config["hidden"]], np.int64)
        self._window_shape = self._node("Shape", "hidden")
        self._features = self._constant([1], np.int64)
        self._step = self._constant(1 / _TOKEN_LEVELS)
        self._zero = self._constant(_TOKEN_LEVELS + 1, np.uint8)
        self._least_peak = self._constant(1e-12)

    def layer(self, layer: str, hidden: str) -> str:
        given = self._quantise(hidden)
        query, key, value = (self._linear(f"{layer}.{p}", given) for p in ("query", "key", "value"))
        attended = self._node(
            "MultiHeadAttention",
            *map(self.by_window, (query, key, value)),
            domain=_CONTRIB,
            num_heads=self._config["heads"],
        )
        attended = self._linear(f"{layer}.attention_output", self._quantise(self.flat(attended)))
        hidden = self._add_and_norm(f"{layer}.attention_norm", hidden, attended)
        activation, domain = _ACTIVATIONS[self._config["activation"]]
        expanded = self._linear(f"{layer}.expand", self._quantise(hidden))
        expanded = self._node(activation, expanded, domain=domain)
        transformed = self._linear(f"{layer}.contract", self._quantise(expanded))
        return self._add_and_norm(f"{layer}.output_norm", hidden, transformed)

    def flat(self, values: str) -> str:
        return self._node("Reshape", values, self._flat_shape)

    def by_window(self, values: str) -> str:
        return self._node("Reshape", values, self._window_shape)

    def model(self, outputs: list[str]) -> bytes:
        given, *results = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in ("hidden", *outputs)
        )
        used = {name for node in self._nodes for name in node.input}
        constants = [constant for constant in self._constants if constant.name in used]
        graph = helper.make_graph(self._nodes, "layers", [given], results, constants)
        sets = [helper.make_opsetid("", 18), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=sets, ir_version=9).SerializeToString()

    def _quantise(self, values: str) -> _Quantised | str:
        if not self._int8:
            return values
        highest = self._node("ReduceMax", values, self._features)
        lowest = self._node("ReduceMin", values, self._features)
        peaks = self._node("Max", highest, self._node("Neg", lowest), self._least_peak)
        within_one = self._node("Mul", values, self._node("Reciprocal", peaks))
        return _Quantised(self._node("QuantizeLinear", within_one, self._step, self._zero), peaks)

    def _linear(self, name: str, given: _Quantised | str) -> str:
        bias = self._weight(f"{name}.bias")
        if isinstance(given, str):
            return self._node("Gemm", given, self._weight(f"{name}.weight"), bias, transB=1)
        weights = self._weights[f"{name}.weight"].T
        steps = np.abs(weights).max(0).clip(1e-12) / np.float32(_WEIGHT_LEVELS)
        levels = np.ascontiguousarray(np.rint(weights / steps), np.int8)
        product = self._node(
            "MatMulIntegerToFloat",
            given.levels,
            self._weight(f"{name}.levels", levels),
            self._step,
            self._weight(f"{name}.steps", steps),
            self._zero,
            domain=_CONTRIB,
        )
        scaled = self._node("Mul", product, given.peaks)
        return self._node("Add", scaled, bias)

    def _add_and_norm(self, name: str, residual: str, values: str) -> str:
        gain, bias = (self._weight(f"{name}.{part}") for part in ("weight", "bias"))
        summed = self._node("Add", residual, values)
        return self._node(
            "LayerNormalization", summed, gain, bias, epsilon=self._config["norm_epsilon"]
        )

    def _weight(self, name: str, values: np.ndarray | None = None) -> str:
        self.named[name] = values = self._weights[name] if values is None else values
        kind = helper.np_dtype_to_tensor_dtype(values.dtype)
        outside = TensorProto(name=name, dims=values.shape, data_type=kind)
        outside.data_location = TensorProto.EXTERNAL
        outside.external_data.add(key="location", value="given")
        self._constants.append(outside)
        return name

    def _node(self, operator: str, *inputs: str, **options: Any) -> str:
        name = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **options))
        return name

    def _constant(self, values: ArrayLike, kind: type = np.float32) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values, dtype=kind), name))
        return name
