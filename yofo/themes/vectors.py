"""A vector for each clause, which says more of its subject than of its wording."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch

from yofo.devices import choose_device
from yofo.encoder.precision import mixed_precision
from yofo.encoder.pretrained import load_pretrained
from yofo.encoder.vectors import words_at
from yofo.errors import UserError
from yofo.evaluation.classifiers import frozen_classifier
from yofo.progress import progress_bar
from yofo.runtime.calibration import unit_length
from yofo.runtime.reader import BATCH_TOKENS
from yofo.runtime.text.pieces import PieceSplitter
from yofo.runtime.text.words import words_of
from yofo.runtime.weights import Floats
from yofo.saving.folder import Model
from yofo.saving.stored import Stored
from yofo.text.batch import Batch, inference_groups

_COMMON = 0.01  # a word with this share of all words counts half
_DAMPING = 0.7  # of the word with the strongest vote, which says "bad" and not what is
_AT_ONCE = 2048  # clauses


class Embedder:
    """The whole encoder runs, since only its top layer knows what a clause is about."""

    def __init__(self, encoder: str, device: str) -> None:
        pretrained, self._device = load_pretrained(encoder), choose_device(device)
        self._encoder = frozen_classifier(pretrained).encoder.to(self._device)
        config = pretrained.config
        self._splitter = PieceSplitter(
            pretrained.tokenizer, min(128, config.positions), "truncate", prefix=config.prefix
        )

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str], strengths: Sequence[Floats] = ()) -> Floats:
        """`strengths` has each word's vote, as a share of its clause's strongest."""
        counts = Counter(word.casefold() for text in texts for word in words_of(text))
        vectors, total = (
            np.zeros((len(texts), self._encoder.width), np.float32),
            max(1000, counts.total()),
        )

        def weights(row: int) -> Floats:
            shares = np.array([counts[word.casefold()] / total for word in words_of(texts[row])])
            # A clause that is cut out of a script without spaces may fall into other words.
            known = bool(strengths) and len(strengths[row]) == len(shares)
            return _COMMON / (_COMMON + shares) * (1 - _DAMPING * strengths[row] if known else 1)

        with progress_bar("themes", len(texts), "clause", disable=len(texts) <= _AT_ONCE) as bar:
            for first in range(0, len(texts), _AT_ONCE):
                pieces = self._splitter.split(texts[first : first + _AT_ONCE])
                for group in inference_groups(pieces, BATCH_TOKENS):
                    rows = [first + place for place in group]
                    batch = Batch.of([pieces[place] for place in group]).to(self._device)
                    vectors[rows] = self._pooled(batch, np.concatenate(list(map(weights, rows))))
                bar.update(len(pieces))
        return unit_length(vectors)

    def _pooled(self, batch: Batch, weights: Floats) -> Floats:
        with mixed_precision("auto", self._device):
            (words,) = words_at(self._encoder, batch, [self._encoder.depth])
        weighted = (
            words.means() * (words.pieces * torch.from_numpy(weights).to(words.pieces))[:, None]
        )
        sums = weighted.new_zeros(len(batch.texts), weighted.shape[1])
        return sums.index_add(0, batch.word_owners, weighted).cpu().numpy()


def embedder_for(model: Model | Stored, encoder: str | None) -> Embedder:
    """A model holds only the layers that vote, so its encoder is loaded again."""
    if isinstance(model, Stored):
        own, device = model.description["settings"]["encoder"], "cpu"
    else:
        own, device = model.method.settings.encoder, str(model.method.device)
    try:
        return Embedder(encoder or own, device)
    except UserError as error:
        fix = (
            "Themes need the whole encoder; name its folder with --encoder, or encoder= in Python."
        )
        raise UserError(f"{error} {fix}") from error
