"""With no layer, a word's vote depends on that word alone. So it is looked up, and no text is tokenised."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from .block import Block
from .calibration import unit_length
from .lexicon import Lexicon
from .prediction import without_gate
from .reader import Reader, Reading
from .runs import Runs
from .spelling import Spelling
from .text.pieces import NO_WORD, PieceSplitter, ids_and_words
from .text.reading import word_reading
from .text.words import UNSPACED, Flags
from .votes import Head
from .weights import Floats

if TYPE_CHECKING:
    from .sparse import SparseReader

_PROBE = "zq 1234 (the) é the zq."
_WORDS_AT_ONCE = 256  # in one call of the tokenizer, which still reads each alone
_SIZES = 2  # a row starts with the number of pieces, and the unknown characters less the known


class TableReader:
    def __init__(self, by_pieces: Reader, heads: Sequence[Head]) -> None:
        self._by_pieces, self._splitter, self._heads = by_pieces, by_pieces.splitter, heads
        self._votes = [Lexicon(partial(self._rows, head)) for head in heads]
        self._pieces = Lexicon(self._tokenised)

    @staticmethod
    def suits(splitter: PieceSplitter) -> bool:
        """Whether it reads whole texts, and gives a word the same pieces wherever that stands."""
        if splitter.truncates or splitter.by_stretches or splitter.reads_query:
            return False
        ids, words = ids_and_words(splitter.split([_PROBE]))
        alone = [piece for one in splitter.encode(_PROBE.split()) for piece in one.ids]
        return ids[words != NO_WORD].tolist() == alone

    def __call__(
        self, block: Block, aspects: list[int], sparsity: float | None, batch_tokens: int
    ) -> Reading:
        if any(not text.isascii() and UNSPACED.search(text) for text in block.texts):
            return self._by_pieces(block, aspects, sparsity, batch_tokens)  # a piece can span words
        by_aspect = [block.look_up(self._votes[aspect]) for aspect in aspects]
        words, places = block.distinct
        pieces, unknown = by_aspect[0][:, :_SIZES].T
        return Reading(
            [
                without_gate(*self._heads[aspect].tally(rows[:, _SIZES:], block), pieces > 0)
                for aspect, rows in zip(aspects, by_aspect, strict=True)
            ],
            np.zeros(len(block), bool),
            block.sum(unknown) > 0,
            lambda: unit_length(block.sum(self._look_up(words)[0], places)),
        )

    def sparse(self, spelling: Spelling | None) -> "SparseReader":
        from .sparse import SparseReader  # late, since a few texts do not repay Arrow's start

        return SparseReader(self._heads[0], self._main_rows, spelling)

    def _main_rows(self, words: list[str]) -> tuple[Flags, Floats]:
        """Whether each word has a piece, and its row of the main aspect's `Head.of_words`."""
        rows = self._rows(self._heads[0], words)
        return rows[:, 0] > 0, rows[:, _SIZES:]

    def _rows(self, head: Head, words: list[str]) -> Floats:
        sums, ids, known, sizes = self._look_up(words)
        return np.hstack([sizes, head.of_words(sums, None, ids, known)])

    def _look_up(self, words: list[str]) -> tuple[Floats, np.ndarray, Runs, Floats]:
        """Each word's sum over the pieces that vote, those pieces, their runs, and the word's sizes."""
        rows = self._pieces(words)
        known, ids = Runs(rows[:, _SIZES]), np.fromiter(chain.from_iterable(rows[:, -1]), np.int64)
        sizes = rows[:, :_SIZES].astype(np.float32)
        return known.sum(self._by_pieces.piece_table, ids), ids, known, sizes

    def _tokenised(self, words: list[str]) -> np.ndarray:
        """A row of objects for each word: its sizes, the number of its pieces that vote, and those."""
        splitter, read = self._splitter, list(map(word_reading, words))
        firsts = range(0, len(read), _WORDS_AT_ONCE)
        parts = [read[first : first + _WORDS_AT_ONCE] for first in firsts]
        encodings = splitter.tokenizer.encode_batch(
            parts, is_pretokenized=True, add_special_tokens=False
        )
        ids = np.array([piece for one in encodings for piece in one.ids], np.int64)
        piece_counts = [
            np.bincount(np.array(one.word_ids, int), minlength=len(part))
            for part, one in zip(parts, encodings, strict=True)
        ]
        letters = np.array([end - start for one in encodings for start, end in one.offsets])
        every, votes = Runs(np.concatenate(piece_counts)), ids != splitter.silent_piece
        unknown = every.sum(np.where(ids == splitter.unknown_piece, letters, -letters))
        known = Runs(every.sum(votes.astype(int)))
        pieces = np.fromiter(known.split(ids[votes].tolist()), object, len(words))
        return np.column_stack([every.counts, unknown, known.counts, pieces])
