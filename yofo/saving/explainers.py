"""What computes a model's answers: the runtime where it can, and else torch."""

from typing import TYPE_CHECKING

from yofo.encoder.backends import Backend
from yofo.errors import UserError, log
from yofo.runtime.explainer import Explainer
from yofo.runtime.layers import usable_threads
from yofo.runtime.model import OnnxModel
from yofo.saving.parts import runtime_parts
from yofo.saving.stored import Stored

if TYPE_CHECKING:
    from yofo.saving.folder import Model

_NO_LAYERS = (
    "The int8 backend runs the layers of a BERT, RoBERTa or DistilBERT. This model has none: "
    "it is a two-phase baseline, or has k = 0 or another encoder. Leave the backend out."
)


def explainer_for(model: "Model | Stored", backend: Backend = "auto") -> Explainer:
    if not isinstance(model, Stored):
        from yofo.saving.folder import as_stored
        from yofo.saving.in_torch import torch_explainer

        method = model.method
        if backend == "int8" and not method.encoder.layers:
            raise UserError(_NO_LAYERS)
        if backend == "int8" and method.votes is None:
            log.warning("Only a model whose words vote runs in int8, so this one runs in float32.")
        on_cpu = method.device.type == "cpu" and backend != "torch"
        if not on_cpu or method.votes is None or method.config.stock:
            return torch_explainer(model, backend)
        model = as_stored(model)
    if backend == "int8" and not model.description["encoder"]["layers"]:
        raise UserError(_NO_LAYERS)
    return OnnxModel(runtime_parts(model, backend == "int8"), usable_threads()).explainer
