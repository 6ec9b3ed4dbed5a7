"""A linear classifier of a text's embedding. That is a sum over its words, so each has an exact share."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from yofo.encoder.features import View
from yofo.encoder.pretrained import Pretrained
from yofo.encoder.vectors import WordVectors
from yofo.methods.dataset import Dataset, Lesson
from yofo.methods.settings import FitSettings, top_view
from yofo.methods.votes import top_parts
from yofo.runtime.weights import Floats
from yofo.targets import target_of
from yofo.text.batch import Batch
from yofo.training.corpora import Corpora
from yofo.training.fit import Compute
from yofo.training.linear import Linear, fit_linear

_MOST_ROWS = 8192  # a linear classifier gains little from more, and they need not be encoded
# A class's texts lie about this part of the way from the centre of all texts to its name.
_NAME_REACH = 0.35


class TopLayer:
    def __init__(
        self, whole: Pretrained, settings: FitSettings, corpora: Corpora, compute: Compute
    ) -> None:
        self._frozen, self._corpora, self._compute = (
            whole.frozen(settings.precision, compute.device),
            corpora,
            compute,
        )
        layers = whole.config.layers
        view = top_view(layers, settings.depth(layers))
        # The votes' layer is stored on the way, so that training need not run it again.
        self._views = [*[View(view.via)] * bool(view.via), view]
        self._embeddings: dict[str, Floats] = {}

    def embeddings(self, texts: Sequence[str]) -> Floats:
        """Of length 1."""
        new = [text for text in texts if text not in self._embeddings]
        for rows, batch, parts in self._word_parts(new):
            sums = parts.new_zeros(len(rows), parts.shape[1]).index_add(0, batch.word_owners, parts)
            self._embeddings.update(
                zip((new[row] for row in rows), sums[:, :-1].cpu().numpy(), strict=True)
            )
        return np.array([self._embeddings[text] for text in texts]).reshape(
            len(texts), self._frozen.config.hidden
        )

    def votes(self, linear: Linear, texts: Sequence[str]) -> Floats:
        """(word, class)."""
        by_text = dict[int, Tensor]()
        for rows, batch, parts in self._word_parts(texts):
            votes = parts.cpu() @ torch.from_numpy(linear.weights).T
            by_text.update(zip(rows, votes.split(batch.word_counts), strict=True))
        return torch.cat([by_text[row] for row in range(len(texts))]).numpy()

    def fit(self, rows: Dataset, lessons: Sequence[Lesson], unlabelled: Sequence[str]) -> Linear:
        rows = rows.take(range(min(len(rows.texts), _MOST_ROWS)))
        target, labels = (
            target_of(rows.columns[0].aspect),
            self._corpora.examples(rows, lessons).labels,
        )
        embeddings = [labelled := self.embeddings(rows.texts)]
        for lesson in lessons:
            embeddings.append(self.embeddings(lesson.texts))
            if lesson.describes:
                truth = target.encode(rows.columns[0].labels)
                embeddings[-1] = _among_texts(
                    embeddings[-1], lesson.targets, labelled, truth, self.embeddings(unlabelled)
                )
        targets, weights = (
            labels.targets[:, 0, : len(target.classes)].numpy(),
            labels.weights[:, 0].numpy(),
        )
        # Few classes differ along few directions, and a weak penalty would let noise in by the others.
        return fit_linear(
            np.concatenate(embeddings), targets, weights, target, min(100, 5 * len(target.classes))
        )

    def _word_parts(self, texts: Sequence[str]) -> Iterator[tuple[list[int], Batch, Tensor]]:
        _, cache, _, progress = self._compute
        for rows, batch in self._corpora.batches(texts, self._frozen, self._views, cache, progress):
            yield (
                rows,
                batch,
                top_parts(WordVectors.of_frozen_output(batch, self._frozen.config.pooling), batch),
            )


def _among_texts(
    names: Floats, classes: Floats, labelled: Floats, truth: Floats, unlabelled: Floats
) -> Floats:
    """The names moved to the centre of the texts, and to where a typical text would lie if a class has none.

    A class with labelled texts would otherwise draw the texts of one that has only a name.
    """
    covered = classes.any(0) & (truth.any(0) if not len(unlabelled) else True)
    if not covered.any():
        return names

    def centre(embeddings: Floats, has: Floats) -> Floats:
        return (has[:, covered].T @ embeddings / has[:, covered].sum(0)[:, None]).mean(0)

    texts = unlabelled.mean(0) if len(unlabelled) else centre(labelled, truth)
    reach = np.where(classes @ truth.any(0), 1, _NAME_REACH)[:, None]
    return (texts + reach * (names - centre(names, classes))).astype(np.float32)
