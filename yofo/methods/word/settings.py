"""The settings of the models whose words vote."""

import math
from typing import TYPE_CHECKING, ClassVar

from yofo.encoder.hub import encoder_config
from yofo.errors import UserError
from yofo.methods.settings import HEAD_FLOPS, FitSettings, Flops, RecipeSettings, Task
from yofo.runtime.prediction import RationaleUnit
from yofo.settings import about

if TYPE_CHECKING:
    from yofo.encoder.pretrained import Pretrained

_LEAST_STEPS, _MOST_EPOCHS = 200, 40
_USUAL_DEPTH = 3  # higher up, every word knows the whole text, and the votes move to any word


class VoteSettings(RecipeSettings):
    takes_any_encoder: ClassVar[bool] = True

    k: int | None = about(
        "layers that gather context before words are chosen; null fits the encoder",
        default=None,
        ge=0,
    )

    def depth(self, layers: int) -> int:
        if (self.k or 0) > layers:
            raise UserError(
                f"train.k is {self.k}, but {self.encoder} has {layers} layers. Set it to {layers} or less."
            )
        return min(layers, _USUAL_DEPTH) if self.k is None else self.k

    def load_pretrained(self) -> "Pretrained":
        whole = super().load_pretrained()
        if k := self.depth(whole.config.layers):
            return whole.lowest(k)
        return whole.of_vectors(
            whole.piece_vectors, whole.tokenizer, whole.config.positions, whole.config.prefix
        )

    def flops(self, aspects: int = 1) -> Flops:
        frozen, trained = super().flops()
        return Flops(frozen, trained + aspects * HEAD_FLOPS * encoder_config(self.encoder).hidden)

    def more_epochs(self, rows: int, steps: int, most: int) -> dict[str, tuple[object, str]]:
        """If the usual ones would be under this many steps."""
        epochs = epochs_for(rows, self.batch_size, steps, most)
        more = self.frozen_layers is None and epochs > self.epochs
        return {"epochs": (epochs, "more than usual, since there are few rows")} if more else {}


class WordSettings(VoteSettings):
    sparsity: float | None = about(  # type: ignore[assignment]
        "s: the share of words KEPT; null fits it to each text", default=None, gt=0, lt=1
    )

    rationale_unit: RationaleUnit | None = about(
        "word or sentence; null is word, or what the marked examples have", default=None
    )

    def candidates(self, task: Task) -> dict[str, FitSettings]:
        if not task.marking:
            return {"": self}
        share = None if task.marking.has_shape else task.marking.share
        own = {"sparsity": share, "rationale_unit": task.marking.unit}
        return {"": self.model_copy(update={k: getattr(self, k) or v for k, v in own.items()})}

    def frozen_count(self, layers: int) -> int:
        k = self.depth(layers)
        return k if self.frozen_layers is None else min(k, self.frozen_layers)

    def fitted_to(self, task: Task) -> dict[str, tuple[object, str]]:
        return self.more_epochs(len(task.texts), _LEAST_STEPS, _MOST_EPOCHS)


def epochs_for(rows: int, batch_size: int, steps: int, most: int) -> int:
    return min(most, math.ceil(steps / max(1, rows // batch_size)))
