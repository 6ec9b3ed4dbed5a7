"""What a method is: all that training, inference, saving and evaluation know of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from yofo.encoder.config import EncoderConfig
from yofo.encoder.encoder import Encoder
from yofo.encoder.features import View
from yofo.encoder.stock import StockEncoder
from yofo.methods.criterion import Criterion, Labels, Terms
from yofo.methods.settings import FitSettings
from yofo.runtime.marking import Marker
from yofo.runtime.prediction import Aspect, RationaleUnit
from yofo.runtime.text.pieces import Pieces
from yofo.targets import target_of
from yofo.text.batch import Batch

if TYPE_CHECKING:
    from yofo.encoder.pretrained import Pretrained

Figures = dict[str, float]
Loss = Callable[[Batch, Criterion], Terms]
Load = Callable[[str], "Pretrained"]  # from an encoder's name
# It runs the method on dev as it stands, and gives each text's scores as (aspect, word).
DevScores = Callable[[], list[np.ndarray]]


class Selection(NamedTuple):
    """One gate's choice. The tensors are (window, aspect, token)."""

    depth: int  # it reads the output of this layer, and masks all layers above
    mask: Tensor  # 1 for the tokens that this gate and all lower ones keep
    scores: Tensor  # the log-odds of keeping
    thresholded: bool = True  # false if it drops below even odds, whatever share is asked for


@dataclass
class Output:
    logits: list[Tensor]  # per aspect: (text, class)
    selections: list[Selection] = field(default_factory=list)  # from the lowest gate up
    ratings: dict[int, Tensor] = field(default_factory=dict)  # per graded aspect: (text,)
    # Per aspect, if words vote and it is not training: (word, class), each one's share of each logit.
    votes: dict[int, Tensor] = field(default_factory=dict)
    members: dict[int, Tensor] = field(default_factory=dict)  # (text, class, member): see VoteHead
    attention: Tensor | None = None  # (word,): the main aspect's, which adds up to 1 in each text


class Guarantees(NamedTuple):
    statement: str  # for the model's card
    certified: bool = False  # each prediction is computed from the text of its spans alone


class ParameterGroup(NamedTuple):
    parameters: Iterable[nn.Parameter]
    learning_rate: float
    decays_strongly: bool = False  # see `decay_for`


class Method(nn.Module, ABC):
    """A kind of model. Its `Settings` also say how it cuts a text."""

    Settings: ClassVar[type[FitSettings]]
    guarantees: ClassVar[Guarantees]
    unit: RationaleUnit = "word"  # what it marks, unless the other is asked for
    encoder: Any  # an Encoder, or a StockEncoder if its settings take any

    def __init__(self, settings: FitSettings, config: EncoderConfig, aspects: Sequence[Aspect]):
        super().__init__()
        self.settings, self.config, self.aspects = settings, config, tuple(aspects)
        self.label_targets = tuple(map(target_of, aspects))
        self.votes: Any = None  # its VoteHeads, if its words vote

    @abstractmethod
    def forward(
        self, batch: Batch, mask: Tensor | None = None, sparsity: float | None = None
    ) -> Output:
        """`mask`, (window, aspect, token), replaces the method's own choice. `sparsity` replaces s."""

    @abstractmethod
    def loss(self, batch: Batch, criterion: Criterion) -> Terms:
        """What to minimise, under "loss", and other figures to log."""

    def losses(self) -> list[Loss]:
        """Each gets an optimiser step of its own on every batch."""
        return [self.loss]

    def parameter_groups(self) -> dict[str, ParameterGroup]:
        return {"all": ParameterGroup(self.parameters(), self.settings.learning_rate)}

    def rate_factor(self, group: str, terms: Terms) -> float | Tensor:
        """A factor on a group's learning rate, for the step whose loss had these terms."""
        return 1.0

    @classmethod
    def starting_point(cls, settings: Any, load: Load) -> "Pretrained":
        """The pre-trained weights and the tokenizer that training starts from."""
        return load(settings.encoder)

    @classmethod
    def counted_weights(
        cls, texts: Sequence[Pieces], labels: Labels, start: "Pretrained"
    ) -> dict[str, Tensor]:
        """The weights that are counted on the training texts and their labels, and not learnt."""
        return {}

    def load_pretrained(self, weights: dict[str, Tensor]) -> None:
        self.encoder.load_state_dict(weights)

    def set_up(self, sample: Iterable[Batch], lengths: Sequence[int]) -> None:
        """Take statistics before the first step, from some training texts and the lengths of all."""

    def calibrate(self, dev_scores: DevScores) -> Figures:
        """Set what is not learnt by gradient, after each epoch. The figures are logged."""
        return {}

    def warnings(self, dev: Figures) -> list[str]:
        """What has gone wrong in training, by the figures on dev, with the setting to change."""
        return []

    def accuracy_advice(self) -> str:
        """What to change if a simple classifier does better."""
        return "Try the recipe word, which predicts from all words."

    def layer_targets(self) -> list[float | None]:
        """The share of words that each layer should see, and the head too if a gate precedes it."""
        return [1.0] * self.config.layers

    def random_mask(self, mask: Tensor, batch: Batch, random: np.random.Generator) -> Tensor:
        """The mask, rotated by a random amount in each window. A useful gate does better."""
        moved = mask.clone()
        for row, length in enumerate(batch.real.sum(1).tolist()):
            shift = int(random.integers(length - 1))
            moved[row, :, 1:length] = mask[row, :, 1:length].roll(shift, -1)
        return moved

    @classmethod
    def views(cls, settings: Any, config: EncoderConfig) -> list[View]:
        """What training stores of the frozen layers. Each batch gets the first as its `frozen_output`."""
        return [View(frozen)] if (frozen := settings.frozen_count(config.layers)) else []

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def new_encoder(self, reads_dropped: Container[int] = (), dropout: float | None = None) -> Any:
        settings, frozen = self.settings, self.settings.frozen_count(self.config.layers)
        if self.config.stock:
            return StockEncoder(self.config, frozen)
        dropouts = settings.dropout if dropout is None else dropout, settings.attention_dropout
        return Encoder(self.config, *dropouts, frozen, reads_dropped)

    def piece_table(self) -> np.ndarray:
        return self.encoder.piece_table.detach().cpu().numpy()

    def exported_gate(self) -> dict[str, Any] | None:
        """What `yofo.runtime.gate` needs beside the weights, if the method has that gate."""
        return None

    def marker(self) -> Marker:
        thresholds = None if self.votes is None else self.votes.share_thresholds.cpu().numpy()
        return Marker(self.unit, self.settings.fixed_share, self.config.layers, thresholds)


class PreTraining(ABC):
    """What a job learns in place of the method's own losses, before the method is trained."""

    name: ClassVar[str]
    runs_encoder: ClassVar[bool] = True
    epochs: int

    @abstractmethod
    def loss(self, method: Method, batch: Batch, criterion: Criterion) -> Terms: ...

    @abstractmethod
    def figures(self, method: Method) -> Figures:
        """What it has reached at the end."""

    def rate(self, scheduled: float) -> float:
        """The share of the peak learning rates, given the usual one."""
        return scheduled

    def is_done(self, terms: Terms) -> bool:
        """It is asked after each step, and may end the job early."""
        return False
