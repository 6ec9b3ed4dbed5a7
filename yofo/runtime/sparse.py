"""The logits of many texts at k = 0, as one sparse product. Arrow cuts the texts, so a word is no Python object."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .lexicon import Lexicon
from .runs import Runs
from .spelling import Spelling
from .text.words import UNSPACED, Flags, words_of
from .votes import Head
from .weights import Floats

# Beyond it, the exponential of an attention score needs a text's maximum taken off first.
_MOST_SCORE = 30


class _ArrowLexicon(Lexicon):
    """It takes an Arrow array of distinct words, of which only the new ones become Python objects."""

    def __len__(self) -> int:
        return len(self._seen)

    def _forget(self) -> None:
        self._seen = pa.array([], pa.large_string())

    def _remember(self, new: list[str]) -> None:
        self._seen = pa.concat_arrays([self._seen, pa.array(new, pa.large_string())])

    def _find(self, words: pa.Array) -> np.ndarray:
        return np.asarray(pc.index_in(words, self._seen).fill_null(-1))

    def _distinct(self, words: pa.Array, wanted: np.ndarray) -> list[str]:
        return list(words.filter(wanted).to_pylist())


class SparseReader:
    def __init__(
        self,
        head: Head,
        rows_of: Callable[[list[str]], tuple[Flags, Floats]],
        spelling: Spelling | None,
    ) -> None:
        """`rows_of` says of each word whether it has a piece, and gives its row of `Head.of_words`."""
        self._head, self._rows_of, self._spelling = head, rows_of, spelling
        self._lexicon = _ArrowLexicon(self._summands)

    def logits(self, texts: Sequence[str]) -> tuple[Floats, Flags]:
        """And the texts for which they do not hold: empty ones, and those with markup, emoji or no spaces."""
        try:
            strings = pa.array(texts, pa.large_string())
        except UnicodeEncodeError:  # half of an emoji
            strings = pa.array(
                [text if text.isascii() else "" for text in texts], pa.large_string()
            )
        by_text = pc.ascii_split_whitespace(strings)
        words = by_text.values.dictionary_encode()
        places, edges = words.indices.to_numpy(), by_text.offsets.to_numpy()
        sums = Runs(np.diff(edges)).sum(self._lexicon(words.dictionary), places)
        odd, counts, spelt = (
            sums[:, 0],
            sums[:, 1:2],
            len(self._spelling.bias) if self._spelling else 0,
        )
        logits = self._head.of_sums(sums[:, 2 + spelt :])
        if self._spelling:
            logits += sums[:, 2 : 2 + spelt] / np.sqrt(counts.clip(1)) + self._spelling.bias
        return logits, (odd > 0) | (counts[:, 0] == 0)

    def _summands(self, words: list[str]) -> Floats:
        """Whether a word needs care, a 1 to count it by, its votes by spelling, and its part of the head's sums."""
        has_piece, rows = self._rows_of(words)
        summands, scores = self._head.summands(rows, _MOST_SCORE)
        is_odd = ~has_piece | (np.isfinite(scores) & (abs(scores) > _MOST_SCORE)).any(1)
        is_odd |= np.array(list(map(_needs_care, words)))
        spelt = [self._spelling.of_words(words)] if self._spelling else []
        table = np.column_stack([is_odd, np.ones(len(words)), *spelt, summands]).astype(np.float32)
        table[[not word for word in words]] = 0  # Arrow gives one for white space at a text's end
        return table


def _needs_care(word: str) -> bool:
    if word.isalnum() and word.isascii():
        return False
    return "<" in word or words_of(word) != [word] or bool(UNSPACED.search(word))
