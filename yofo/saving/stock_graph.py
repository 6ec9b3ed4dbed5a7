"""The layers of an encoder that `transformers` runs, as an ONNX graph that torch's exporter writes."""

import logging
import warnings
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from yofo.encoder.stock import StockEncoder
from yofo.errors import UserError
from yofo.runtime.layers import open_session

_TOLERANCE = 1e-3  # as a share of the largest output


class _Layers(nn.Module):
    """From the pieces' embeddings, which the runtime looks up, to the outputs of some layers."""

    def __init__(self, encoder: StockEncoder, depths: Sequence[int]) -> None:
        super().__init__()
        self.encoder, self.depths = encoder, depths

    def forward(self, hidden: Tensor) -> tuple[Tensor, ...]:
        # The runtime fills narrow embeddings with zeros, and never pads a window.
        given = hidden[..., : self.encoder.piece_table.shape[1]]
        return tuple(self.encoder.states(self.depths, inputs_embeds=given))


@torch.no_grad()
def stock_graph(
    encoder: StockEncoder, depths: Sequence[int], longest: int
) -> tuple[bytes, np.ndarray]:
    """The graph, which holds its weights, and the embeddings at the layers' width."""
    table = nn.functional.pad(
        encoder.piece_table, (0, encoder.width - encoder.piece_table.shape[1])
    )
    axes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _Layers(encoder, depths).eval(),
                (table[torch.arange(10, 24).view(2, 7)],),
                input_names=["hidden"],
                dynamic_shapes=[axes],
                verbose=False,
            )
        assert program is not None
        proto = program.model_proto
        for node in proto.graph.node:  # these name the files of this machine
            del node.metadata_props[:]
        _require_same(graph := proto.SerializeToString(), encoder, table, depths, longest)
    except Exception as error:  # each architecture fails in its own way
        cause = str(error).strip().splitlines()[0].rstrip(".")
        raise UserError(
            f"The encoder, of the kind {encoder.model.config.model_type}, cannot be exported ({cause}). "
            "Train with another, or serve the model's own folder."
        ) from error
    return graph, table.numpy()


def _require_same(
    graph: bytes, encoder: StockEncoder, table: Tensor, depths: Sequence[int], longest: int
) -> None:
    """An exporter follows one path through the code, which may not be that of other lengths."""
    session = open_session(graph, {})
    for windows, length in ((1, 2), (3, 9), (1, longest)):
        ids = 10 + torch.arange(windows * length).view(windows, length) % 17
        outputs = session.run(None, {"hidden": table[ids].numpy()})
        for output, truth in zip(outputs, encoder.outputs(ids, ids > 0, depths), strict=True):
            if not np.abs(output - truth.numpy()).max() <= _TOLERANCE * truth.abs().max():
                raise ValueError(f"its graph answers otherwise for {length} word pieces")
