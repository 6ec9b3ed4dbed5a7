"""The settings of the paper's model, and where they put its gates in an encoder."""

from collections.abc import Container
from statistics import median
from typing import Literal, Self

from pydantic import Field, model_validator

from yofo.encoder.hub import encoder_config
from yofo.encoder.layer import MaskForm
from yofo.errors import UserError, suggest
from yofo.methods import keys
from yofo.methods.heads import Pooling
from yofo.methods.settings import Skew, Supervision, Task, TrainSettings, shared_out
from yofo.paper.selectors.registry import SELECTORS
from yofo.settings import about

Decay = Literal["cliff", "linear", "exponential", "logarithmic"]


class YofoSettings(TrainSettings):
    frozen_layers: keys.FrozenLayers = None
    head_learning_rate: keys.HeadLearningRate = 5e-4
    other_aspects: keys.OtherAspects = Field(default=[])
    graded: keys.Graded = False
    threshold: keys.Threshold = "dev"
    skew_epochs: keys.SkewEpochs = 0
    skew_form: keys.SkewForm = "first_sentence"
    skew_holdout: keys.SkewHoldout = 0.3
    skew_generator: keys.SkewGenerator = None
    unit: keys.GateUnit = "piece"
    longest_sentence: keys.LongestSentence = 30
    gate_bias: keys.GateBias = 0.0
    gate_scale: keys.GateScale = 4.0
    gate_noise: keys.GateNoise = 1.0
    sparsity_weight: keys.SparsityWeight = 0.5
    other_sparsity: keys.OtherSparsity = None
    gate_smoothing: keys.GateSmoothing = 21
    contiguity_weight: keys.ContiguityWeight = 0.5
    contiguity_term: keys.ContiguityTerm = "expected"
    contiguity_ramp: keys.ContiguityRamp = True
    mask: MaskForm = about(
        "post_softmax (the authors'), renormalised, or zeroed hidden states", default="renormalised"
    )
    selector: str = about("transkimmer, tr-bert, power-bert or ltp", default="transkimmer")
    k: keys.GatheringLayers = None
    d: int = about("layers over which the share falls to s", default=1, ge=0)
    decay: Decay = about("cliff, linear, exponential or logarithmic", default="cliff")
    gates: Literal["all", "selecting"] = about(
        "all trained layers, or the d selecting ones", default="selecting"
    )
    gate_delay: float = about(
        "share of the steps before the gates and penalties start", default=0.0, ge=0, lt=0.5
    )
    # [CLS] has read the kept tokens by then, so a gate up there can drop them all at no cost to the
    # label, and the contiguity term pays it to. From 10, such gates did that on BERT.
    upper_gate_bias: float = about("gate_bias of the gates above the selecting ones", default=20.0)
    context: keys.Context = "text"
    pooling: Pooling = about("cls, or the mean of the kept tokens", default="mean")
    sparsity_term: Literal["layerwise", "last"] = about(
        "layerwise, or the last layer alone", default="layerwise"
    )

    @model_validator(mode="after")
    def _sentences_are_read_whole(self) -> Self:
        if self.context == "sentence" and self.long_texts != "windows":
            raise ValueError(
                "long_texts = truncate does not go with context = sentence. "
                "Set train.long_texts to windows"
            )
        return self

    @property
    def supervision(self) -> Supervision:
        return Supervision(self.other_aspects, self.graded)

    @property
    def skew(self) -> Skew:
        return Skew(self.skew_epochs, self.skew_form, self.skew_holdout, self.skew_generator)

    def shares(self, aspects: int) -> tuple[float, ...]:
        return shared_out(self.sparsity, self.other_sparsity, aspects)

    def fitted_to(self, task: Task) -> dict[str, tuple[object, str]]:
        changes = super().fitted_to(task)
        words = median(len(text.split()) for text in task.texts)
        # A window that is wider than a rationale blurs it into the rest of a short text.
        if (width := 2 * int(task.share(self.sparsity) * words / 2) + 1) < self.gate_smoothing:
            changes["gate_smoothing"] = width, "about the length of a rationale in these texts"
        # The share to keep is of all words, so a model that reads few must mark nearly all of those.
        if self.long_texts == "truncate" and words > self.max_length:
            changes["long_texts"] = "windows", "most of these texts are longer than one window"
        return changes

    def sentence_cutting(self) -> tuple[int | None, bool]:
        needed = "sentence" in (self.unit, self.context)
        return self.longest_sentence if needed else None, self.context == "sentence"

    def gathering_layers(self, layers: int) -> int:
        """k."""
        if self.k is not None:
            return self.k
        if self.gates == "all":  # 9 of 12, as in MARE, and 5 of 6
            return max(0, layers - max(1, self.d, layers // 4))
        return layers * 3 // 4

    def frozen_count(self, layers: int) -> int:
        k = self.gathering_layers(layers)
        # The paper's gates did well only with three trained layers or more, one of them at or under k.
        usual = max(0, min(k - 1, layers - 3)) if self.gates == "all" else round(k * 2 / 3)
        return usual if self.frozen_layers is None else self.frozen_layers

    def unsmoothed_gates(self, layers: int) -> Container[int]:
        """Their depths. Such a gate scores dropped tokens too, and a penalty may read those scores."""
        return self.gate_depths(layers) if self.gate_smoothing == 1 else ()

    def check(self, aspects: int = 1) -> None:
        super().check(aspects)
        self.gate_depths(encoder_config(self.encoder).layers, aspects)

    def selecting_depths(self, layers: int) -> range:
        """Those of the gates over which the share falls to s."""
        k = self.gathering_layers(layers)
        return range(k, k + max(self.d, 1))

    def gate_depths(self, layers: int, aspects: int = 1) -> range:
        """For each gate, the number of layers below it."""
        k, d, frozen = self.gathering_layers(layers), self.d, self.frozen_count(layers)
        if k < layers and aspects > 1:
            raise UserError(
                f"Several aspects need the gate after the last layer, and train.k is {k}. Set "
                f"train.k to {layers} and train.d to 0, or train.other_aspects to []."
            )
        if k + d > layers:
            raise UserError(
                f"train.k + train.d is {k} + {d} = {k + d}, but {self.encoder} has {layers} layers. "
                f"Lower train.k or train.d until their sum is at most {layers}."
            )
        if frozen > k:
            raise UserError(
                f"train.frozen_layers is {frozen} and train.k is {k}, which would put a gate among "
                f"the frozen layers. Set train.frozen_layers to {k} or less."
            )
        if k == layers and self.pooling == "cls":
            raise UserError(
                f"train.k = {k} puts the gate after the last layer, where train.pooling = cls would "
                "ignore it. Set train.pooling to mean, or lower train.k."
            )
        selecting = self.selecting_depths(layers)
        depths = range(frozen, max(layers, selecting.stop)) if self.gates == "all" else selecting
        if aspects > 1 and depths[0] < layers:
            raise UserError("Several aspects need one gate on top. Set train.gates to selecting.")
        if self.selector not in SELECTORS:
            fix = suggest(self.selector, SELECTORS)
            raise UserError(f"train.selector is {self.selector!r}, which is unknown. {fix}")
        SELECTORS[self.selector].check(self, gate_on_top=layers in depths)
        return depths
