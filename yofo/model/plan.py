"""Settings fitted to an encoder: which layers are frozen, and which have a gate."""

from dataclasses import dataclass

from yofo.errors import UserError
from yofo.model.config import GateConfig
from yofo.model.lengths import target_share
from yofo.settings import FitSettings, TrainSettings


@dataclass(frozen=True)
class LayerPlan:
    frozen: int
    gate: GateConfig | None = None
    targets: tuple[float, ...] = ()  # l_i of the layer after each gate


def plan_layers(settings: FitSettings, layers: int) -> LayerPlan:
    if isinstance(settings, TrainSettings):
        return _plan_gates(settings, layers)
    frozen = max(0, layers - 2) if settings.frozen_layers is None else settings.frozen_layers
    if frozen > layers:
        raise UserError(
            f"retrain.frozen_layers is {frozen}, but {settings.encoder} has {layers} layers. "
            f"Set it to {layers} or less."
        )
    return LayerPlan(frozen)


def _plan_gates(settings: TrainSettings, layers: int) -> LayerPlan:
    k, d = layers * 3 // 4 if settings.k is None else settings.k, settings.d
    frozen = round(k * 2 / 3) if settings.frozen_layers is None else settings.frozen_layers
    if k + d > layers:
        raise UserError(
            f"train.k + train.d is {k} + {d} = {k + d}, but {settings.encoder} has {layers} layers. "
            f"Lower train.k or train.d until their sum is at most {layers}."
        )
    if frozen > k:
        raise UserError(
            f"train.frozen_layers is {frozen} and train.k is {k}, which would put a gate among "
            f"the frozen layers. Set train.frozen_layers to {k} or less."
        )
    if k == layers and settings.pooling == "cls":
        raise UserError(
            f"train.k = {k} puts the gate after the last layer, where train.pooling = cls would "
            "ignore it. Set train.pooling to mean, or lower train.k."
        )
    selecting = range(k, k + max(d, 1))
    depths = range(frozen, max(layers, selecting.stop)) if settings.gates == "all" else selecting
    gate = GateConfig(
        depths=tuple(depths),
        k=k,
        unit=settings.unit,
        mask=settings.mask,
        scale=settings.gate_scale,
        smoothing=settings.gate_smoothing,
    )
    targets = (target_share(depth + 1, k, d, settings.sparsity, settings.decay) for depth in depths)
    return LayerPlan(frozen, gate, tuple(targets))
