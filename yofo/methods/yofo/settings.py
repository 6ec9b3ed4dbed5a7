"""Settings fitted to an encoder: which layers are frozen, and which have a gate."""

from dataclasses import dataclass

from yofo.encoder.config import GateConfig, SentenceGateConfig
from yofo.errors import UserError
from yofo.methods.lengths import target_share
from yofo.settings import YOFO, FitSettings, TrainSettings


@dataclass(frozen=True)
class LayerPlan:
    frozen: int
    gate: GateConfig | None = None
    targets: tuple[tuple[float, ...], ...] = ()  # (gate, aspect): l_i of the layer after it


def plan_layers(settings: FitSettings, layers: int, aspects: int = 1) -> LayerPlan:
    if isinstance(settings, TrainSettings):
        return _plan_gates(settings, layers, aspects)
    frozen = max(0, layers - 2) if settings.frozen_layers is None else settings.frozen_layers
    if frozen > layers:
        raise UserError(
            f"retrain.frozen_layers is {frozen}, but {settings.encoder} has {layers} layers. "
            f"Set it to {layers} or less."
        )
    return LayerPlan(frozen)


def _plan_gates(settings: TrainSettings, layers: int, aspects: int) -> LayerPlan:
    k, d, frozen = settings.k, settings.d, settings.frozen_layers
    if settings.method != YOFO:  # to all else, its generator is a gate after the last layer
        k, d, frozen = layers, 0, 0
    if k is None:
        k = layers if settings.certified else layers * 3 // 4
    if frozen is None:
        frozen = k if settings.certified else round(k * 2 / 3)
    if k < layers and (settings.certified or aspects > 1):
        what = "Sentences that are encoded alone" if settings.certified else "Several aspects"
        raise UserError(
            f"{what} need the gate after the last layer, and train.k is {k}. Set train.k to "
            f"{layers} and train.d to 0{'' if settings.certified else ', or train.other_aspects to []'}."
        )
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
    shares = settings.shares(aspects)
    targets = tuple(
        tuple(target_share(depth + 1, k, d, s, settings.decay) for s in shares) for depth in depths
    )
    over_sentences = SentenceGateConfig(
        shares=shares,
        topics=settings.topics,
        neighbours=settings.gate_neighbours,
        position=settings.gate_position,
        pull=settings.length_pull,
    )
    cuts_sentences = "sentence" in (settings.unit, settings.context)
    gate = GateConfig(
        depths=tuple(depths),
        k=k,
        unit=settings.unit,
        mask=settings.mask,
        scale=settings.gate_scale,
        smoothing=settings.gate_smoothing,
        selector=settings.selector,
        shares=tuple(main for main, *_ in targets),
        context=settings.context,
        longest_sentence=settings.longest_sentence if cuts_sentences else None,
        sentences=over_sentences if settings.certified else None,
    )
    if aspects > 1 and depths[0] < layers:
        raise UserError("Several aspects need one gate on top. Set train.gates to selecting.")
    return LayerPlan(frozen, gate, targets)
