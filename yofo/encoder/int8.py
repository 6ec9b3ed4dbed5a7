"""Single stretches of layers in int8, for a model whose gates and heads stay in torch."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from yofo.encoder.graph import layers_graph
from yofo.encoder.layer import Layer
from yofo.runtime.layers import Rows, for_each_block, open_session


class Int8:
    """A stretch of layers is quantised when it is first run, so the weights must not change."""

    def __init__(self) -> None:
        self._sessions: dict[tuple[object, ...], Any] = {}

    def __call__(
        self, layers: Sequence[Layer], hidden: Tensor, real: Tensor, mask: Tensor | None
    ) -> Tensor:
        """As `Encoder.run`, with a mask that acts after the softmax."""
        if (key := (mask is not None, *layers)) not in self._sessions:
            self._sessions[key] = open_session(layers_graph(layers, True, masked=mask is not None))

        def run(rows: Rows, length: int) -> None:
            given = {"hidden": hidden.numpy()[rows, :length]}
            if mask is not None:
                given["mask"] = mask.numpy()[rows, :length].reshape(-1, 1)
            output[rows, :length] = self._sessions[key].run(None, given)[0]

        output = torch.zeros_like(hidden).numpy()
        for_each_block(run, real.sum(1).tolist(), torch.get_num_threads())
        return torch.from_numpy(output)
