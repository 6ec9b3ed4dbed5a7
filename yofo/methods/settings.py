"""The settings that methods have in common. Each method declares the rest of its own.

Settings are plain data. They also say whether they suit the encoder, and how texts are cut.
"""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator
from tokenizers import Tokenizer

from yofo.devices import Device
from yofo.encoder.config import EncoderConfig
from yofo.encoder.hub import encoder_config
from yofo.encoder.language import SMALL_ENCODER
from yofo.encoder.precision import Precision
from yofo.errors import UserError
from yofo.methods.recipes import RECIPES
from yofo.runtime.prediction import RationaleUnit
from yofo.runtime.text.pieces import LongTexts, PieceSplitter
from yofo.settings import Section, about
from yofo.targets.decision import NO_BACKGROUND, parse_rule
from yofo.text.batch import Unit
from yofo.text.values import as_text

Pooling = Annotated[Literal["cls", "mean"], about("cls, or the mean of the kept tokens")]
SkewForm = Literal["first_sentence", "forced_mask"]


class Schedule(NamedTuple):
    """What the training loop does beside its epochs."""

    keeps_best_epoch: bool = False
    patience: int | None = None  # training stops after this many epochs without a better one
    skew_epochs: int = 0
    skew_form: SkewForm = "first_sentence"
    skew_holdout: float = 0.0
    skew_generator: float | None = None


class Marking(NamedTuple):
    """How the marked examples are marked."""

    texts: int
    share: float  # of their words
    unit: RationaleUnit

    @property
    def is_enough(self) -> bool:
        """Whether they say how long marks should be. A few corrections must not swing them all."""
        return self.texts >= 20

    @property
    def teaches_extent(self) -> bool:
        """Whether they also show how far marks reach, and not only their share."""
        return self.unit == "word" and self.is_enough


class Task(NamedTuple):
    """What the choice of settings may depend on."""

    texts: Sequence[str]
    multi: bool = False  # a text can have several labels
    marking: Marking | None = None
    few_labels: bool = False
    classes: int = 0

    def share(self, sparsity: float) -> float:
        """The share of words to keep: that of the marked examples, if there are enough."""
        return self.marking.share if self.marking and self.marking.is_enough else sparsity


class FitSettings(Section):
    """What every training run needs."""

    defaults: ClassVar[dict[str, Any]] = {}  # a method's own defaults for inherited keys
    # Whether it needs no mask in attention, and uses an encoder as that encoder's files say.
    takes_any_encoder: ClassVar[bool] = False
    caches_frozen_layers: ClassVar[bool] = True

    encoder: str = about(
        "hub name or folder of a pre-trained encoder", default=SMALL_ENCODER, min_length=1
    )
    max_length: int = about("word pieces in one window", default=512, ge=8)
    long_texts: LongTexts = about(
        "windows reads a longer text whole; truncate cuts it", default="windows"
    )
    epochs: int = about("passes over the train split", default=3, ge=1)
    max_steps: int | None = about("stop after this many steps", default=None, ge=1)
    batch_size: int = about("texts per step, over all workers", default=16, ge=1)
    learning_rate: float = about("AdamW's peak rate for the encoder", default=1e-4, gt=0, le=1)
    dropout: float = about("dropout on hidden states", default=0.1, ge=0, lt=1)
    attention_dropout: float = about("dropout on attention weights; slow", default=0.0, ge=0, lt=1)
    workers: int = about(
        "Ray Train workers, each with one GPU or a share of the CPUs", default=1, ge=1
    )
    device: Device = about("auto, cpu or gpu", default="auto")
    precision: Precision = about(
        "auto trains in bfloat16 where the hardware has it; or float32", default="auto"
    )

    @model_validator(mode="before")
    @classmethod
    def _with_own_defaults(cls, given: Any) -> Any:
        return cls.defaults | given if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _every_worker_gets_a_text(self) -> Self:
        if self.batch_size < self.workers:
            raise ValueError(
                f"batch_size ({self.batch_size}) is shared among {self.workers} workers, which "
                "leaves some with no text. Raise batch_size or lower workers"
            )
        return self

    @property
    def schedule(self) -> Schedule:
        return Schedule()

    @property
    def fixed_share(self) -> float | None:
        """The share of words to keep, unless a rationale's length fits its text."""
        return None

    @property
    def weights_source(self) -> str:
        """The hub name, folder or file that training starts from."""
        return self.encoder

    def teacher_settings(self) -> "FitSettings | None":
        """What is trained first, on the same pieces. This model starts with the weights of theirs that share a name."""
        return None

    def passes(self, rows: int) -> int:
        """The epochs of this model's own training."""
        return self.epochs

    def check(self, aspects: int = 1) -> None:
        """Raises a UserError if these settings do not suit the encoder or the number of aspects."""
        config = encoder_config(self.encoder)
        frozen = self.frozen_count(depth := self.depth(config.layers))
        if config.stock and not self.takes_any_encoder:
            raise UserError(
                f"{self.encoder} has the architecture {config.stock['model_type']!r}, which only the "
                "recipes word and sentence take, as train.encoder. Choose one of those, or a BERT, "
                "RoBERTa or DistilBERT such as intfloat/e5-small-v2."
            )
        if config.stock and 0 < frozen < depth:
            raise UserError(
                f"The layers of {self.encoder} are frozen all or none. Set train.frozen_layers to "
                "null or 0."
            )

    def depth(self, layers: int) -> int:
        """How many of the encoder's layers it runs."""
        return layers

    def frozen_count(self, layers: int) -> int:
        """Of the layers that it runs, how many lower ones are computed once, and not trained."""
        return 0

    def splitter(self, tokenizer: Tokenizer, encoder: EncoderConfig) -> PieceSplitter:
        return PieceSplitter(tokenizer, **self.splitter_options(encoder))

    def splitter_options(self, encoder: EncoderConfig) -> dict[str, Any]:
        longest, by_sentence = self.sentence_cutting()
        return {
            "max_length": min(self.max_length, encoder.positions),
            "long_texts": self.long_texts,
            "longest_sentence": longest,
            "by_sentence": by_sentence,
            "unknown_votes": encoder.unknown_votes,
            "by_stretches": encoder.by_stretches,
            "prefix": encoder.prefix if self.takes_any_encoder else "",
        }

    def sentence_cutting(self) -> tuple[int | None, bool]:
        """The most words in a sentence, if sentences are needed, and whether each is encoded alone."""
        return None, False


class FineTuningSettings(FitSettings):
    """For a method that trains the top of its encoder, and new parts above that."""

    frozen_layers: int | None = about(
        "lower layers computed once and not trained; null fits the encoder", default=None, ge=0
    )
    head_learning_rate: float = about(
        "AdamW's peak rate for the gates and the head", default=5e-4, gt=0, le=1
    )


class TrainSettings(FitSettings):
    """For a method that marks rationales. These are the `train` section of params.yaml."""

    in_params: ClassVar[bool] = True  # false if its values only ever come from another method's
    learns_label_sets: ClassVar[bool] = False

    method: str = about(
        "yofo, word, sentence, auto, or a baseline: rnp, dr, mgr or mcd; null takes the recipe's",
        default="yofo",
    )
    sparsity: float = about("s: the share of words KEPT", default=0.2, gt=0, lt=1)
    checkpoint: Literal["best", "last"] = about(
        "the epoch that is best on dev, or the last", default="best"
    )
    unsure_share: float = about(
        "the share of dev on which the model may be unsure; 0 for never", default=0.08, ge=0, lt=1
    )
    decision: str = about(
        "balanced, accuracy, or a precision for one class, as in spam>=0.95", default="balanced"
    )
    background: str | None = about(
        f"the class that marks nothing; null finds it, and {NO_BACKGROUND} has none", default=None
    )

    @field_validator("decision")
    @classmethod
    def _is_a_rule(cls, rule: str) -> str:
        parse_rule(rule)
        return rule

    @field_validator("background", mode="before")
    @classmethod
    def _a_number_needs_no_quotes(cls, name: Any) -> Any:
        return None if name is None else as_text(name)

    @property
    def schedule(self) -> Schedule:
        return Schedule(keeps_best_epoch=self.checkpoint == "best")

    @property
    def fixed_share(self) -> float | None:
        return self.sparsity

    @property
    def name(self) -> str:
        """What tags and tables call the model."""
        return self.method

    @property
    def title(self) -> str:
        return f"method {self.name}"

    @property
    def learns_from_few(self) -> bool:
        """Whether it can be trained and cross-validated on cached vectors."""
        return False

    def other_columns(self, available: Sequence[str]) -> Sequence[str]:
        """The label columns to learn beside the main one."""
        return ()

    def shares(self, aspects: int) -> tuple[float, ...]:
        """The share of words to keep for each aspect, the main one first."""
        return (self.sparsity,) * aspects

    def fitted_to(self, task: Task) -> dict[str, tuple[object, str]]:
        """Values that suit a user's data better than these, each with its reason."""
        if not (task.marking and task.marking.is_enough):
            return {}
        return {"sparsity": (task.marking.share, "as in the marked examples")}


class RecipeSettings(TrainSettings, FineTuningSettings):
    """For YOFO's own methods, which take their defaults from a recipe and can learn several aspects."""

    recipe: str | None = about(f"a method with values: {', '.join(RECIPES)}", default=None)
    other_aspects: Literal["all"] | list[str] = about(
        "ratings to learn beside the main one", default=[]
    )
    graded: bool = about("also learn each rating's value, not only its class", default=False)

    @property
    def name(self) -> str:
        return "custom" if self.departures() else self.recipe or self.method

    @property
    def title(self) -> str:
        return f"recipe {self.name}"

    def other_columns(self, available: Sequence[str]) -> Sequence[str]:
        return available if self.other_aspects == "all" else self.other_aspects

    def departures(self) -> dict[str, object]:
        """The recipe's defining values that these settings override."""
        defining = RECIPES[self.recipe].defining if self.recipe else {}
        return {key: value for key, value in defining.items() if getattr(self, key, value) != value}


class ThresholdSettings(TrainSettings):
    """For a method that keeps the tokens whose scores pass a threshold."""

    threshold: Literal["dev"] | Annotated[float, Field(gt=0, lt=1)] = about(
        "dev sets it to keep s of the dev words; or a keep probability", default="dev"
    )
    skew_epochs: int = about(
        "epochs on the start of each text, without selection, before training", default=0, ge=0
    )
    skew_form: SkewForm = about(
        "first_sentence, or forced_mask for whole texts with 15 tokens kept",
        default="first_sentence",
    )
    skew_holdout: float = about(
        "share of train that only those epochs see; 0 lets them memorise all of it",
        default=0.3,
        ge=0,
        lt=1,
    )
    skew_generator: float | None = about(
        "first teach the gate to tell this share of labels by the first token",
        default=None,
        gt=0.5,
        lt=1,
    )

    @property
    def schedule(self) -> Schedule:
        skew = {key: value for key, value in self if key.startswith("skew_")}
        return Schedule(keeps_best_epoch=self.checkpoint == "best", **skew)


class GateSettings(ThresholdSettings):
    """For a gate that learns from Gumbel samples."""

    unit: Unit = about("what a gate keeps or drops: piece, word or sentence", default="piece")
    longest_sentence: int = about("words; a longer sentence is cut at a pause", default=30, ge=2)
    gate_bias: float = about("starting log-odds of keeping", default=0.0)
    gate_scale: float = about("factor on the gate's logits", default=4.0, gt=0)
    gate_noise: float = about("scale of the Gumbel noise in training", default=1.0, ge=0)
    sparsity_weight: float = about("beta, the weight of the sparsity penalty", default=0.5, ge=0)

    def sentence_cutting(self) -> tuple[int | None, bool]:
        return self.longest_sentence if self.unit == "sentence" else None, False


class GatedRecipeSettings(GateSettings, RecipeSettings):
    """For the recipes with a gate, where the aspects share out the words."""

    other_sparsity: float | None = about(
        "the share of each other aspect; null is s, or what there is room for",
        default=None,
        gt=0,
        lt=1,
    )

    def shares(self, aspects: int) -> tuple[float, ...]:
        room = (1 - self.sparsity) / max(1, aspects - 1)
        return (self.sparsity, *[self.other_sparsity or min(self.sparsity, room)] * (aspects - 1))


class TokenGateSettings(GateSettings):
    """For such a gate when it scores each token, and is penalised for scattering them."""

    gate_smoothing: int = about(
        "odd width of a Hann window over the logits; 1 is none", default=21, ge=1
    )
    contiguity_weight: float = about(
        "gamma, the weight of the contiguity penalty", default=0.5, ge=0
    )
    contiguity_term: Literal["sampled", "expected"] = about(
        "on the sampled mask, or expected", default="expected"
    )
    contiguity_ramp: bool = about("raise gamma from 0 over the run", default=True)

    @field_validator("gate_smoothing")
    @classmethod
    def _window_has_a_centre(cls, width: int) -> int:
        if width % 2 == 0:
            raise ValueError(f"{width} is even, so the window has no centre. Use {width + 1}")
        return width
