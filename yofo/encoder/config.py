"""Everything but the weights that is needed to rebuild a network."""

from pydantic import BaseModel, ConfigDict

from yofo.settings import DEFAULT_SELECTOR, YOFO, Context, LongTexts, MaskForm, Pooling, Unit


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


class SentenceGateConfig(Frozen):
    shares: tuple[float, ...]  # per aspect
    topics: int
    neighbours: int
    position: float
    pull: float


class GateConfig(Frozen):
    # A gate at depth p reads the output of layer p and masks layer p + 1 and all above it.
    depths: tuple[int, ...]
    k: int
    unit: Unit
    mask: MaskForm
    scale: float
    smoothing: int
    selector: str = DEFAULT_SELECTOR
    shares: tuple[float, ...] = ()  # per gate: the main aspect's l_i of the layer after it
    context: Context = "text"
    longest_sentence: int | None = None  # None where neither unit nor context is a sentence
    sentences: SentenceGateConfig | None = None  # given where both are


class Aspect(Frozen):
    name: str
    classes: tuple[str, ...]
    graded: bool = False  # its head has one more output, for the rating


class NetworkConfig(Frozen):
    encoder: EncoderConfig
    aspects: tuple[Aspect, ...]
    gate: GateConfig | None  # None makes a plain classifier
    pooling: Pooling
    max_length: int
    long_texts: LongTexts
    method: str = YOFO

    @property
    def certified(self) -> bool:
        """Whether dropped text adds nothing to the prediction, once the choice is made."""
        return self.gate is not None and self.gate.sentences is not None
