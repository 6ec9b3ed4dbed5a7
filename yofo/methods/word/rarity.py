"""What attention starts from: less for common words and for punctuation, which a reader takes for no reason."""

from collections.abc import Sequence

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

from yofo.data.seen import LEAST_TEXTS
from yofo.methods.criterion import Labels
from yofo.runtime.runs import Runs
from yofo.runtime.text.pieces import NO_WORD, Pieces, ids_and_words

_STRENGTH = 1.2
_COMMON = 0.002  # a piece with this share of all pieces has a rarity of a half
_PUNCTUATION = 0.05
_MOST_PIECES = 3_000_000  # are counted, which bounds the memory
_UNSEEN_PIECES = 5000  # these are added to the count, so that a few texts make no word common
_TELLING = (
    0.2  # the squared correlation with a class at which a piece counts as rare, however common
)


def punctuation_of(tokenizer: Tokenizer, vocabulary: int) -> Tensor:
    """For each piece, whether it has no letter or digit."""
    pieces, flags = tokenizer.get_vocab().items(), torch.zeros(vocabulary, dtype=torch.bool)
    # A byte-level piece starts with Ġ where a space came before it.
    flags[[n for piece, n in pieces if not any(map(str.isalnum, piece.lstrip("Ġ")))]] = True
    return flags


def piece_rarity(
    texts: Sequence[Pieces], labels: Labels, aspect: int, punctuation: Tensor
) -> Tensor:
    """For each piece, what it adds to an attention score. That is 0 for a rare one, and less for others."""
    counted = int(np.cumsum([text.length for text in texts]).searchsorted(_MOST_PIECES)) + 1
    texts = texts[:counted]
    (ids, words), owners = ids_and_words(texts), Runs([text.length for text in texts]).owners
    ids, owners, size = ids[words != NO_WORD], owners[words != NO_WORD], len(punctuation)
    rows, pieces = map(torch.from_numpy, np.divmod(np.unique(owners * size + ids), size))
    in_texts = pieces.bincount(minlength=size)
    counts = torch.from_numpy(np.bincount(ids, minlength=size)) * (in_texts >= LEAST_TEXTS)
    rarity = _COMMON / (_COMMON + counts / (len(ids) + _UNSEEN_PIECES))
    classes, weights = labels.targets[:counted, aspect], labels.weights[:counted, aspect]
    weights = weights / weights.sum().clamp_min(1e-9)
    shares, telling = pieces.bincount(weights[rows], size), torch.zeros(size)
    for column in (classes - weights @ classes).T:
        together = pieces.bincount((weights * column)[rows], size)
        spreads = shares * (1 - shares) * (weights @ column.square())
        telling = telling.maximum(together.square() / spreads.clamp_min(1e-6))
    kept = (1 - telling * (in_texts >= LEAST_TEXTS) / _TELLING).clamp_min(0)
    return _STRENGTH * kept * rarity.masked_fill(punctuation, _PUNCTUATION).log().float()
