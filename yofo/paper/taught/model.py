"""One encoder whose gate drops tokens after layer k. The layers above predict from the tokens that are left.

The gate learns each token's class from a teacher, and the classifier learns from the labels. Neither
depends on the other's errors, so the two cannot interlock.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from yofo.encoder.config import EncoderConfig
from yofo.methods import rationale_losses
from yofo.methods.criterion import Criterion, Terms, add_terms
from yofo.methods.gate_checks import teacher_warnings
from yofo.methods.heads import Heads, encoder_and_head, long_text_in_parts, pool
from yofo.methods.protocol import Aspect, Figures, Output, ParameterGroup, Selection
from yofo.methods.sentence.gate import odds_by_aspect
from yofo.methods.thresholds import ThresholdMethod
from yofo.paper.gating import smooth_by_unit
from yofo.paper.model import Yofo
from yofo.paper.taught.settings import TaughtSettings
from yofo.runtime.text.pieces import NO_WORD
from yofo.text.batch import Batch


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
        hidden = self.encoder(batch, self.k)
        classes = self.gate(hidden).float()
        scores = self._scores(classes, batch)
        # The threshold is set on dev afterwards. Until then, a text keeps its teacher's choice.
        assert batch.taught is not None
        chances = nn.functional.pad(batch.taught, (0, 0, 0, 1))[batch.word_numbers].mT[
            :, : len(self.aspects)
        ]
        output = self._classify(hidden, batch, (chances > 0.3) | _best(chances, batch), scores)
        terms = add_terms(
            criterion.label_loss(output.logits, output.ratings),
            rationale_losses.on_taught_classes(classes, batch, criterion),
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
        features = hidden.new_zeros(
            len(batch.texts), *kept.shape[1:2], hidden.shape[2], dtype=torch.float32
        )
        for aspect in batch.asked(len(self.aspects)):
            top = self.encoder.run_without_dropped(
                range(self.k, self.config.layers), hidden, kept[:, aspect]
            )
            features[:, aspect] = pool(top, kept[:, aspect, None].float(), batch, "mean")[:, 0]
        return self.heads(features, [Selection(self.k, kept.float(), scores)])


def _best(scores: Tensor, batch: Batch) -> Tensor:
    """Each text's best tokens, which are always kept, or its prediction could rest on nothing."""
    by_window = scores.detach().amax(2)
    owners = batch.owners[:, None].expand_as(by_window)
    highest = by_window.new_zeros(len(batch.texts), by_window.shape[1]).scatter_reduce(
        0, owners, by_window, "amax", include_self=False
    )
    return (scores == highest[batch.owners, :, None]) & (batch.words != NO_WORD)[:, None]
