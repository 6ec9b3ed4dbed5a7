"""The settings of the model whose words vote."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from yofo.encoder.config import EncoderConfig
from yofo.encoder.hub import encoder_config
from yofo.methods import keys
from yofo.methods.settings import (
    Size,
    Stopping,
    Supervision,
    Task,
    TrainSettings,
    epochs_for,
    voting_depth,
)
from yofo.runtime.block import Block
from yofo.runtime.errors import UserError
from yofo.runtime.prediction import Aspect, RationaleUnit
from yofo.settings import about

_USUAL_EPOCHS, _LEAST_STEPS, _MOST_EPOCHS = 4, 200, 40
_CHECKS = 4
_MEMBER_STEPS, _MEMBER_EPOCHS = 3000, 8  # several small heads learn more slowly than a wide one
_READ_SENTENCES, _SAMPLE_TEXTS = 3, 200
SHORT_TEXT = 80  # words
_MEMBERS, _FEW_CLASSES = 4, 4  # with more classes, small heads are less accurate than one wide one


class WordSettings(TrainSettings):
    takes_any_encoder: ClassVar[bool] = True
    has_gate: ClassVar[bool] = False
    kinds: ClassVar[tuple[str, ...]] = ("class", "set", "score")
    takes_queries: ClassVar[bool] = True

    epochs: int | None = about(  # type: ignore[assignment]
        "passes over the train split; null fits the number of rows", default=None, ge=1
    )
    effort: keys.EffortLevel = "normal"
    frozen_layers: keys.FrozenLayers = None
    head_learning_rate: keys.HeadLearningRate = 5e-4
    other_aspects: keys.OtherAspects = Field(default=[])
    graded: keys.Graded = False
    k: keys.GatheringLayers = None
    sparsity: float | None = about(  # type: ignore[assignment]
        "s: the share of words KEPT; null fits it to each text", default=None, gt=0, lt=1
    )

    rationale_unit: RationaleUnit | None = about(
        "word or sentence; null is word, or what the marked examples have", default=None
    )

    heads: Literal[1, 2, 4, 8] | None = about(
        "small heads whose votes are averaged; null fits the number of classes", default=None
    )
    spelling: bool | None = about(
        "whether a word's character n-grams vote too; null measures it", default=None
    )
    top_share: float | None = about(
        "the top layer's share of the votes; null measures it, unless k is set",
        default=None,
        ge=0,
        le=1,
    )
    statement: str = about(
        "a sentence that an NLI model reads beside each text, as in 'This text is spam.'",
        default="",
    )
    reads_query: bool = about("each text comes with a query; the data sets it", default=False)
    most_sentences: int | None = about(
        "with a query, how many sentences of a text are read; null reads all", default=None, ge=1
    )
    teacher: str | None = about(
        "the model that labels unlabelled texts, server:MODEL or off; null is an NLI model where that helps",
        default=None,
        min_length=1,
    )
    teacher_texts: int | None = about(
        "how many texts it labels; null is 300 to 800, by its cost", default=None, ge=1
    )

    @property
    def supervision(self) -> Supervision:
        return Supervision(self.other_aspects, self.graded)

    @property
    def stopping(self) -> Stopping:
        return (
            Stopping(keeps_best_epoch=True)
            if self.checkpoint == "best"
            else Stopping(most_checks=_CHECKS)
        )

    @property
    def teacher_name(self) -> str | None:
        return self.teacher

    def splitter_options(self, encoder: EncoderConfig) -> dict[str, Any]:
        names = "statement", "reads_query", "most_sentences"
        return super().splitter_options(encoder) | {name: getattr(self, name) for name in names}

    def depth(self, layers: int) -> int:
        # An encoder relates a text to its query only in its upper layers.
        return voting_depth(
            layers if self.k is None and self.reads_query else self.k, layers, self.encoder
        )

    def frozen_count(self, layers: int) -> int:
        return layers if self.frozen_layers is None else min(layers, self.frozen_layers)

    def check(self, aspects: int = 1) -> None:
        super().check(aspects)
        if self.most_sentences and not self.reads_query:
            raise UserError("train.most_sentences is for texts with a query. Leave it out.")
        depth = self.depth(encoder_config(self.encoder).layers)
        if self.top_share and self.frozen_count(depth) < depth:
            raise UserError(
                "train.top_share needs every layer frozen. Leave it or train.frozen_layers out."
            )

    def members(self, aspect: Aspect) -> int:
        if aspect.link.independent:  # each label has an attention of its own already
            return 1
        return self.heads or (_MEMBERS if len(aspect.classes) <= _FEW_CLASSES else 1)

    def passes(self, size: Size) -> int:
        """Few rows get more epochs, so that the steps are enough. Layers that learn are too slow for that."""
        if self.epochs or self.frozen_layers is not None:
            return self.epochs or _USUAL_EPOCHS
        epochs = [_USUAL_EPOCHS, epochs_for(size.rows, self.batch_size, _LEAST_STEPS, _MOST_EPOCHS)]
        if self.members(size.aspect) > 1 and size.mean_words <= SHORT_TEXT:
            epochs.append(epochs_for(size.rows, self.batch_size, _MEMBER_STEPS, _MEMBER_EPOCHS))
        return max(epochs)

    def fitted_to(self, task: Task) -> dict[str, tuple[object, str]]:
        changes: dict[str, tuple[object, str]] = {
            "epochs": (None, "they follow the rows of each fit")
        }
        if task.has_query:
            changes["reads_query"] = True, "the texts have queries"
            changes["spelling"] = False, "a word's spelling says nothing of the query"
            sample = task.texts[:_SAMPLE_TEXTS]
            if len(Block(sample).sentences) > (_READ_SENTENCES + 1) * len(sample):
                changes["most_sentences"] = _READ_SENTENCES, "the texts are long"
        if not (task.marking and task.marking.is_enough):
            return changes
        changes |= {} if task.marking.teaches_extent else super().fitted_to(task)
        return changes | {
            "rationale_unit": (task.marking.unit, "as in the marked examples"),
            "heads": (1, "marked examples steer one head better"),
            "spelling": (False, "marked examples cannot steer its votes"),
        }
