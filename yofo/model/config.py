"""Everything but the weights that is needed to rebuild a network."""

from pydantic import BaseModel, ConfigDict

from yofo.settings import LongTexts, MaskForm, Pooling, Unit


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class EncoderConfig(Frozen):
    vocabulary: int
    positions: int
    hidden: int
    feed_forward: int
    heads: int
    layers: int
    activation: str
    norm_epsilon: float


class GateConfig(Frozen):
    # A gate at depth p reads the output of layer p and masks layer p + 1 and all above it.
    depths: tuple[int, ...]
    k: int
    unit: Unit
    mask: MaskForm
    scale: float
    smoothing: int


class Aspect(Frozen):
    name: str
    classes: tuple[str, ...]


class NetworkConfig(Frozen):
    encoder: EncoderConfig
    aspects: tuple[Aspect, ...]
    gate: GateConfig | None  # None makes a plain classifier
    pooling: Pooling
    max_length: int
    long_texts: LongTexts
