"""One encoder whose gate drops tokens after layer k. The layers above predict from the tokens that are left.

The gate learns each token's class from a teacher, and the classifier learns from the labels. Neither
depends on the other's errors, so the two cannot interlock.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from yofo.encoder.config import EncoderConfig
from yofo.methods import rationale_losses
from yofo.methods.criterion import Criterion, Terms, add_terms
from yofo.methods.gate_checks import teacher_warnings
from yofo.methods.heads import Heads, encoder_and_head, long_text_in_parts
from yofo.methods.protocol import Aspect, Figures, Output, ParameterGroup, Selection
from yofo.methods.sentence.gate import odds_by_aspect
from yofo.methods.thresholds import ThresholdMethod
from yofo.paper.gating import smooth_by_unit
from yofo.paper.model import Yofo
from yofo.paper.taught.settings import TaughtSettings
from yofo.runtime.reader import BATCH_TOKENS
from yofo.runtime.text.pieces import NO_WORD
from yofo.text.batch import Batch, length_chunks

_TAUGHT_CHANCE = 0.3
_TURNS = 10_007  # a prime, so that the other aspects take turns evenly


class Taught(ThresholdMethod):
    Settings = TaughtSettings
    settings: TaughtSettings
    guarantees = Yofo.guarantees

    def __init__(self, settings: TaughtSettings, config: EncoderConfig, aspects: Sequence[Aspect]):
        super().__init__(settings, config, aspects)
        self.k, width = settings.gathering_layers(config.layers), config.hidden
        self.encoder = self.new_encoder()
        self.gate = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, width),
            nn.GELU(),
            nn.Linear(width, len(aspects) + settings.topics),
        )
        self.heads = Heads(width, aspects)

    @long_text_in_parts
    def forward(
        self, batch: Batch, mask: Tensor | None = None, sparsity: float | None = None
    ) -> Output:
        hidden = self.encoder(batch, self.k)  # (window, token, hidden)
        if mask is not None:
            return self._classify(hidden, batch, mask > 0, torch.zeros_like(mask))
        scores = self._scores(self.gate(hidden).float(), batch)
        return self._classify(
            hidden, batch, (scores > self.threshold(sparsity)) | _best(scores, batch), scores
        )

    def loss(self, batch: Batch, criterion: Criterion) -> Terms:
        """The layers above k read the main aspect and one other, so that many aspects cost as two do."""
        assert batch.taught is not None
        hidden, aspects = self.encoder(batch, self.k), len(self.aspects)
        classes = self.gate(hidden).float()
        scores, turn = self._scores(classes, batch), round(criterion.progress * _TURNS)
        read = sorted({0, aspects - 1 - turn % max(1, aspects - 1)})
        # The threshold is set on dev afterwards. Until then, a text keeps what its teacher would.
        chances = functional.pad(batch.taught, (0, 0, 0, 1))[batch.word_numbers].mT[:, :aspects]
        keep = (chances > _TAUGHT_CHANCE) | _best(chances, batch)
        output = self._classify(hidden, replace(batch, only=read), keep, scores)
        counted = torch.zeros_like(criterion.labels.weights, dtype=torch.bool)
        counted[:, read] = True
        taught = rationale_losses.on_taught_classes(classes, batch, criterion)
        terms = add_terms(
            criterion.only(counted).label_loss(output.logits, output.ratings),
            taught | {"loss": self.settings.gate_weight * taught["loss"]},
        )
        if batch.marks is not None:
            terms = add_terms(terms, rationale_losses.on_tokens(scores[:, 0], batch, criterion))
        return terms | {"kept_share": criterion.kept_shares(output.selections[0].mask, batch)[0]}

    def parameter_groups(self) -> dict[str, ParameterGroup]:
        return encoder_and_head(self, self.settings.head_learning_rate)

    def warnings(self, dev: Figures) -> list[str]:
        return teacher_warnings(dev)

    def layer_targets(self) -> list[float | None]:
        return [*[1.0] * self.k, *[self.settings.sparsity] * max(1, self.config.layers - self.k)]

    def _scores(self, classes: Tensor, batch: Batch) -> Tensor:
        """From (window, token, class) logits to the (window, aspect, token) log-odds of keeping."""
        odds, in_words = odds_by_aspect(classes, len(self.aspects)).mT, batch.words != NO_WORD
        scores, _ = smooth_by_unit(
            odds, in_words[:, None].expand_as(odds).float(), batch, self.settings
        )
        return scores.masked_fill(~in_words[:, None], -1e9)

    def _classify(self, hidden: Tensor, batch: Batch, keep: Tensor, scores: Tensor) -> Output:
        """The layers above k run once for each aspect, on its tokens and [CLS] alone."""
        kept = torch.where(batch.droppable[:, None], keep, batch.real[:, None])
        counts, asked = (
            kept.sum(2),
            torch.zeros(kept.shape[1], dtype=torch.bool, device=kept.device),
        )
        asked[list(batch.asked(len(self.aspects)))] = True
        # Each pair of a window and an aspect becomes a short row of its own.
        lengths, pairs = (counts * asked).flatten().sort(descending=True, stable=True)
        # The kept tokens are first.
        places = (~kept).flatten(0, 1).int().argsort(dim=1, stable=True)
        sums = torch.zeros(len(pairs), hidden.shape[2], device=hidden.device)
        for chunk, width in length_chunks(
            [*filter(None, lengths.tolist())], BATCH_TOKENS, kept.is_cpu
        ):
            rows, real = (
                pairs[chunk],
                torch.arange(width, device=kept.device) < lengths[chunk, None],
            )
            short = hidden[rows[:, None] // kept.shape[1], places[rows, :width]]
            top = self.encoder.run(range(self.k, self.config.layers), short, real)
            sums = sums.index_add(0, rows, (top.float() * real[..., None]).sum(1))
        means = (
            batch.sum_by_text(sums.unflatten(0, counts.shape))
            / batch.sum_by_text(counts)[..., None]
        )
        return self.heads(means, [Selection(self.k, kept.float(), scores)])


def _best(scores: Tensor, batch: Batch) -> Tensor:
    """Each text's best tokens, which are always kept, or its prediction could rest on nothing."""
    by_window = scores.detach().amax(2)
    owners = batch.owners[:, None].expand_as(by_window)
    highest = by_window.new_zeros(len(batch.texts), by_window.shape[1]).scatter_reduce(
        0, owners, by_window, "amax", include_self=False
    )
    return (scores == highest[batch.owners, :, None]) & (batch.words != NO_WORD)[:, None]
