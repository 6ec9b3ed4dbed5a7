"""An explainer whose predictions torch computes: on a GPU, and for the models that the runtime lacks."""

from functools import partial

from yofo.encoder.backends import Backend
from yofo.encoder.precision import Precision, mixed_precision
from yofo.methods.inference import by_aspect, predict
from yofo.methods.protocol import Method
from yofo.runtime.block import Block
from yofo.runtime.explainer import Explainer
from yofo.runtime.prediction import Prediction
from yofo.runtime.reader import Reader
from yofo.runtime.text.pieces import Pieces
from yofo.saving.folder import Model


def torch_explainer(model: Model, backend: Backend) -> Explainer:
    method = model.method
    precision = "auto" if backend == "auto" and method.device.type == "cuda" else "float32"
    splitter = method.settings.splitter(model.tokenizer, method.config)
    reader = Reader(splitter, partial(_predict, method, precision), method.piece_table())  # type: ignore[arg-type]
    return Explainer(
        reader,
        reader,
        method.marker(),
        method.aspects,
        method.guarantees.certified,
        model.calibrations,
        model.familiarity,
        model.spelling,
        method.settings.ignored,
    )


def _predict(
    method: Method,
    precision: Precision,
    texts: list[Pieces],
    aspects: list[int],
    sparsity: float | None,
    batch_tokens: int,
) -> list[Prediction]:
    with mixed_precision(precision, method.device):
        return by_aspect(predict(method, texts, batch_tokens, sparsity=sparsity, aspects=aspects))


def predicted(model: Model, block: Block, aspect: int) -> Prediction:
    """One aspect's prediction of some texts, by torch and before any calibration."""
    method = model.method
    pieces = method.settings.splitter(model.tokenizer, method.config).split(block.texts)
    (prediction,) = by_aspect(predict(method, pieces, aspects=[aspect]))
    return prediction.completed(block, None if aspect else model.spelling)
