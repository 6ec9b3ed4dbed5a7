"""The settings that all methods have. Each method lists the rest of its keys in one class.

Settings are plain data. They also say whether they suit the encoder, and how texts are cut.
"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self

from pydantic import field_validator, model_validator
from tokenizers import Tokenizer

from yofo.devices import Device
from yofo.encoder.config import EncoderConfig
from yofo.encoder.features import View
from yofo.encoder.hub import encoder_config
from yofo.encoder.language import SMALL_ENCODER
from yofo.encoder.precision import Precision
from yofo.errors import UserError
from yofo.methods import keys
from yofo.methods.effort import NORMAL
from yofo.methods.recipes import RECIPES
from yofo.runtime.ignored import Ignored
from yofo.runtime.prediction import Aspect, RationaleUnit
from yofo.runtime.text.pieces import LongTexts, PieceSplitter
from yofo.runtime.text.query import Queried
from yofo.settings import Section, about
from yofo.targets.decision import NO_BACKGROUND, parse_rule
from yofo.targets.one_class import OneClass
from yofo.targets.target import Target
from yofo.text.batch import batches_per_epoch
from yofo.text.values import as_text
from yofo.zero_shot.names import kind_of

_LEAST_DEPTH, _SMALL_ENCODER = 3, 6


class Stopping(NamedTuple):
    keeps_best_epoch: bool = False
    patience: int | None = None  # training stops after this many epochs without a better one
    most_checks: int | None = None  # on dev, where they serve only the curve; else one an epoch


class Skew(NamedTuple):
    """The values of the keys that start with skew_."""

    epochs: int = 0
    form: str = "first_sentence"
    holdout: float = 0.0
    generator: float | None = None


class Size(NamedTuple):
    """Of what one job learns from."""

    rows: int
    mean_words: float
    aspect: Aspect


class Supervision(NamedTuple):
    """What a method learns from, beside the main label."""

    other_aspects: Literal["all"] | Sequence[str] = ()
    graded: bool = False

    def other_columns(self, available: Sequence[str]) -> Sequence[str]:
        return available if self.other_aspects == "all" else self.other_aspects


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
    target: Target = OneClass()
    marking: Marking | None = None

    @property
    def has_query(self) -> bool:
        return any(isinstance(text, Queried) for text in self.texts[:1])

    def share(self, sparsity: float) -> float:
        """The share of words to keep: that of the marked examples, if there are enough."""
        return self.marking.share if self.marking and self.marking.is_enough else sparsity


class FitSettings(Section):
    """What every training run needs."""

    # Whether it needs no mask in attention, and uses an encoder as that encoder's files say.
    takes_any_encoder: ClassVar[bool] = False
    # Whether it starts with its teacher's quick gate. If not, its own gate learns in its own job.
    takes_teachers_gate: ClassVar[bool] = False

    encoder: str = about(
        "hub name or folder of a pre-trained encoder", default=SMALL_ENCODER, min_length=1
    )
    max_length: keys.MaxLength = 512
    long_texts: LongTexts = about(
        "windows reads a longer text whole; truncate cuts it", default="windows"
    )
    epochs: keys.Epochs = 3
    max_steps: int | None = about("stop after this many steps", default=None, ge=1)
    batch_size: keys.BatchSize = 16
    learning_rate: keys.LearningRate = 1e-4
    dropout: keys.Dropout = 0.1
    attention_dropout: float = about("dropout on attention weights; slow", default=0.0, ge=0, lt=1)
    workers: int = about(
        "Ray Train workers, each with one GPU or a share of the CPUs", default=1, ge=1
    )
    device: Device = about("auto, cpu or gpu", default="auto")
    precision: Precision = about(
        "auto trains in bfloat16 where the hardware has it; or float32", default="auto"
    )

    @model_validator(mode="after")
    def _every_worker_gets_a_text(self) -> Self:
        if self.batch_size < self.workers:
            raise ValueError(
                f"batch_size ({self.batch_size}) is shared among {self.workers} workers, which "
                "leaves some with no text. Raise batch_size or lower workers"
            )
        return self

    @property
    def stopping(self) -> Stopping:
        return Stopping()

    @property
    def skew(self) -> Skew:
        return Skew()

    @property
    def name(self) -> str:
        """What tags and tables call the model."""
        return "plain"

    @property
    def title(self) -> str:
        return "plain classifier"

    @property
    def teacher_name(self) -> str | None:
        """Of a model that only training runs, as the user gave it."""
        return None

    @property
    def teaching_encoder(self) -> str | None:
        return name if (name := self.teacher_name) and kind_of(name) == "encoder" else None

    @property
    def ignored(self) -> Ignored:
        return Ignored()

    @property
    def fixed_share(self) -> float | None:
        """The share of words to keep, unless a rationale's length fits its text."""
        return None

    @property
    def weights_source(self) -> str:
        """The hub name, folder or file that training starts from."""
        return self.encoder

    def teacher_settings(self) -> "FitSettings | None":
        """What is trained first, to find each aspect's sentences for this model's gate."""
        return None

    def passes(self, size: Size) -> int:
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


class TrainSettings(FitSettings):
    """For a method that marks rationales. These are the `train` section of params.yaml."""

    kinds: ClassVar[tuple[str, ...]] = ("class",)  # of the targets that it can learn
    learns_from_marks: ClassVar[bool] = True
    takes_queries: ClassVar[bool] = False
    has_gate: ClassVar[bool] = True  # without one, every word votes, and other voters can be added

    method: str = about(
        "yofo, taught, word, sentence, auto, or a baseline: rnp, dr, mgr or mcd; null takes the recipe's",
        default="yofo",
    )
    recipe: str | None = about(f"a method with values: {', '.join(RECIPES)}", default=None)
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

    ignore: list[str] = about(
        "words or phrases that the model never sees, as in [Acme]", default=[]
    )

    @field_validator("ignore", mode="before")
    @classmethod
    def _each_has_a_word(cls, given: Any) -> Any:
        words = [
            as_text(one).strip() for one in (given if isinstance(given, list | tuple) else [given])
        ]
        if not all(words):
            raise ValueError("one of the words is empty. Leave it out")
        return words

    @property
    def ignored(self) -> Ignored:
        return Ignored(self.ignore)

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
    def stopping(self) -> Stopping:
        return Stopping(keeps_best_epoch=self.checkpoint == "best")

    @property
    def fixed_share(self) -> float | None:
        return self.sparsity

    @property
    def name(self) -> str:
        return "custom" if self.departures() else self.recipe or self.method

    @property
    def title(self) -> str:
        return f"recipe {self.name}"

    def departures(self) -> dict[str, object]:
        """The recipe's defining values that these settings override."""
        defining = RECIPES[self.recipe].defining if self.recipe else {}
        return {key: defining[key] for key, value in self if defining.get(key, value) != value}

    @property
    def effort_level(self) -> str:
        """Only some methods have the key."""
        return dict(self).get("effort", NORMAL)

    @property
    def supervision(self) -> Supervision:
        return Supervision()

    def unsuited_to(self, task: Task) -> str:
        """Why auto need not try it. It is empty if it should."""
        return ""

    def shares(self, aspects: int) -> tuple[float, ...]:
        """The share of words to keep for each aspect, the main one first."""
        return (self.sparsity,) * aspects

    def fitted_to(self, task: Task) -> dict[str, tuple[object, str]]:
        """Values that suit a user's data better than these, each with its reason."""
        if not (task.marking and task.marking.is_enough):
            return {}
        return {"sparsity": (task.marking.share, "as in the marked examples")}


def shared_out(sparsity: float, other_sparsity: float | None, aspects: int) -> tuple[float, ...]:
    """Each aspect's share of the words under a gate, where no word goes to two."""
    room = (1 - sparsity) / max(1, aspects - 1)
    return (sparsity, *[other_sparsity or min(sparsity, room)] * (aspects - 1))


def usual_depth(layers: int) -> int:
    """The layer at which words vote. Near the top each knows the whole text, and votes move to any."""
    return min(layers, _LEAST_DEPTH) if layers <= _SMALL_ENCODER else 2 * layers // 3


def voting_depth(k: int | None, layers: int, encoder: str) -> int:
    if k is not None and k > layers:
        raise UserError(
            f"train.k is {k}, but {encoder} has {layers} layers. Set it to {layers} or less."
        )
    return usual_depth(layers) if k is None else k


def epochs_for(rows: int, batch_size: int, steps: int, most: int) -> int:
    """The fewest that make this many steps, up to `most`."""
    return min(most, math.ceil(steps / batches_per_epoch(rows, batch_size)))


def top_view(layers: int, k: int | None = None) -> View:
    """The last layer, by way of the one at which words vote, so that no layer runs twice in a run."""
    via = usual_depth(layers) if k is None else k
    return View(layers, via if via < layers else 0)
