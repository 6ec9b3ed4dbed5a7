"""A vector for each clause, which says more of its subject than of its wording."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from yofo.devices import choose_device
from yofo.encoder.features import View
from yofo.encoder.language import encoder_for
from yofo.encoder.pretrained import load_pretrained
from yofo.encoder.vectors import WordVectors
from yofo.errors import UserError
from yofo.progress import progress_bar
from yofo.runtime.calibration import unit_length
from yofo.runtime.text.pieces import PieceSplitter
from yofo.runtime.text.words import words_of
from yofo.runtime.weights import Floats
from yofo.saving.folder import Model
from yofo.saving.stored import Stored
from yofo.text.batch import Batch
from yofo.training.corpora import Corpora

_COMMON = 0.01  # a word with this share of all words counts half
_DAMPING = 0.7  # of the word with the strongest vote, which says "bad" and not what is
_AT_ONCE = 2048  # clauses


class Embedder:
    """The whole encoder runs, since only its top layer knows what a clause is about."""

    def __init__(self, encoder: str, device: str) -> None:
        pretrained = load_pretrained(encoder)
        self._frozen, config = pretrained.frozen("auto", choose_device(device)), pretrained.config
        self._splitter = PieceSplitter(
            pretrained.tokenizer, min(128, config.positions), "truncate", prefix=config.prefix
        )
        self._counts = Counter[str]()  # of the words of all clauses so far

    def __call__(self, texts: Sequence[str], strengths: Sequence[Floats] = ()) -> Floats:
        """`strengths` has each word's vote, as a share of its clause's strongest."""
        counts, config = self._counts, self._frozen.config
        counts.update(
            word.casefold() for text in texts[: len(strengths)] for word in words_of(text)
        )
        vectors, total = (
            np.zeros((len(texts), config.hidden), np.float32),
            max(1000, counts.total()),
        )

        def weights(row: int) -> Floats:
            shares = np.array([counts[word.casefold()] / total for word in words_of(texts[row])])
            # A clause that is cut out of a script without spaces may fall into other words.
            known = bool(strengths) and len(strengths[row]) == len(shares)
            return _COMMON / (_COMMON + shares) * (1 - _DAMPING * strengths[row] if known else 1)

        with progress_bar("themes", len(texts), "clause", disable=len(texts) <= _AT_ONCE) as bar:
            for first in range(0, len(texts), _AT_ONCE):
                some = texts[first : first + _AT_ONCE]
                with tempfile.TemporaryDirectory(
                    prefix="yofo-"
                ) as folder:  # no clause is read twice
                    for places, batch in Corpora(self._splitter).batches(
                        some, self._frozen, [View(config.layers)], Path(folder)
                    ):
                        rows = [first + place for place in places]
                        vectors[rows] = _pooled(batch, np.concatenate(list(map(weights, rows))))
                bar.update(len(some))
        return unit_length(vectors)


def _pooled(batch: Batch, weights: Floats) -> Floats:
    words = WordVectors.of_frozen_output(batch)
    weighted = words.means() * (words.pieces * torch.from_numpy(weights).to(words.pieces))[:, None]
    sums = weighted.new_zeros(len(batch.texts), weighted.shape[1])
    return sums.index_add(0, batch.word_owners, weighted).cpu().numpy()


def embedder_for(model: Model | Stored, encoder: str | None, texts: Sequence[str]) -> Embedder:
    """A model holds only the layers that vote, so its encoder is loaded again."""
    if isinstance(model, Stored):
        settings, device = model.description["settings"], "cpu"
    else:
        settings, device = dict(model.method.settings), str(model.method.device)
    # An encoder of pairs says whether one follows from the other, and not what a text is about.
    reads_pairs = settings.get("statement") or settings.get("reads_query")
    name = encoder_for(texts) if reads_pairs else settings["encoder"]
    try:
        return Embedder(encoder or name, device)
    except UserError as error:
        fix = (
            "Themes need the whole encoder; name its folder with --encoder, or encoder= in Python."
        )
        raise UserError(f"{error} {fix}") from error
