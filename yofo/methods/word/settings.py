"""The settings of the model whose words vote."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from pydantic import Field

from yofo.methods import keys
from yofo.methods.settings import Supervision, Task, TrainSettings, epochs_for, voting_depth
from yofo.runtime.prediction import Aspect, RationaleUnit
from yofo.runtime.text.words import word_count
from yofo.settings import about

_LEAST_STEPS, _MOST_EPOCHS = 200, 40
_MEMBER_STEPS, _MEMBER_EPOCHS = 3000, 8  # several small heads learn more slowly than a wide one
_SHORT_TEXT = 80  # words
_MEMBERS, _FEW_CLASSES = 4, 4  # with more classes, small heads are less accurate than one wide one


class WordSettings(TrainSettings):
    takes_any_encoder: ClassVar[bool] = True
    learns_label_sets: ClassVar[bool] = True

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
        "with few labels, the top layer's share of the votes; null measures it, unless k is set",
        default=None,
        ge=0,
        le=1,
    )
    teacher: str | None = about(
        "with few labels, the encoder that labels the unlabelled texts; null is train.encoder",
        default=None,
        min_length=1,
    )

    @property
    def learns_from_few(self) -> bool:
        return self.frozen_layers is None

    @property
    def supervision(self) -> Supervision:
        return Supervision(self.other_aspects, self.graded)

    @property
    def teaching_encoder(self) -> str | None:
        return self.teacher

    def depth(self, layers: int) -> int:
        return voting_depth(self.k, layers, self.encoder)

    def more_epochs(self, rows: int, steps: int, most: int) -> dict[str, tuple[object, str]]:
        """If the usual ones would be under this many steps."""
        epochs = epochs_for(rows, self.batch_size, steps, most)
        more = self.frozen_layers is None and epochs > self.epochs
        return {"epochs": (epochs, "more than usual, since there are few rows")} if more else {}

    def frozen_count(self, layers: int) -> int:
        return layers if self.frozen_layers is None else min(layers, self.frozen_layers)

    def members(self, aspect: Aspect) -> int:
        return self.heads or (_MEMBERS if len(aspect.classes) <= _FEW_CLASSES else 1)

    def fitted_to(self, task: Task) -> dict[str, tuple[object, str]]:
        changes = self.more_epochs(len(task.texts), _LEAST_STEPS, _MOST_EPOCHS)
        if (
            0 < task.classes <= _FEW_CLASSES
            and not task.multi
            and self.heads != 1
            and _are_short(task.texts)
        ):
            longer = self.more_epochs(len(task.texts), _MEMBER_STEPS, _MEMBER_EPOCHS)
            changes = max(changes, longer, key=lambda own: own.get("epochs", (0,))[0])  # type: ignore[arg-type,return-value]
        if task.marking and task.marking.is_enough:
            changes["rationale_unit"] = task.marking.unit, "as in the marked examples"
            changes["heads"] = 1, "marked examples steer one head better"
            changes["spelling"] = False, "marked examples cannot steer its votes"
            changes |= {} if task.marking.teaches_extent else super().fitted_to(task)
        return changes


def _are_short(texts: Sequence[str]) -> bool:
    return sum(map(word_count, texts[:1000])) <= _SHORT_TEXT * len(texts[:1000])
