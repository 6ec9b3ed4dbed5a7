"""With no layer, a word's vote depends on that word alone. So it is looked up, and no text is tokenised."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from .block import Block
from .calibration import unit_length
from .lexicon import Lexicon
from .prediction import without_gate
from .reader import Reader, Reading
from .runs import Runs
from .text.pieces import NO_WORD, PieceSplitter, ids_and_words
from .text.reading import word_reading
from .text.words import UNSPACED, Flags
from .votes import Head
from .weights import Floats

_PROBE = "zq 1234 (the) é the zq."
_SIZES = 2  # a row starts with the number of pieces, and the unknown characters less the known


class TableReader:
    def __init__(self, by_pieces: Reader, heads: Sequence[Head]) -> None:
        self._by_pieces, self._splitter, self._heads = by_pieces, by_pieces.splitter, heads
        self._votes = [Lexicon(partial(self._rows, head)) for head in heads]
        self._vectors = Lexicon(lambda words: self._look_up(words)[0])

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
            lambda: unit_length(block.sum(self._vectors(words), places)),
        )

    def main_rows(self, words: list[str]) -> tuple[Flags, Floats]:
        """Whether each word has a piece, and its row of the main aspect's `Head.of_words`."""
        rows = self._rows(self._heads[0], words)
        return rows[:, 0] > 0, rows[:, _SIZES:]

    def _rows(self, head: Head, words: list[str]) -> Floats:
        sums, ids, known, sizes = self._look_up(words)
        return np.hstack([sizes, head.of_words(sums, None, ids, known)])

    def _look_up(self, words: list[str]) -> tuple[Floats, np.ndarray, Runs, Floats]:
        """Each word's sum over the pieces that vote, those pieces, their runs, and the word's sizes."""
        splitter = self._splitter
        encodings = splitter.encode(list(map(word_reading, words)))
        every = Runs(list(map(len, encodings)))
        ids = np.array([piece for one in encodings for piece in one.ids], np.int64)
        letters = np.array([end - start for one in encodings for start, end in one.offsets])
        unknown = every.sum(np.where(ids == splitter.unknown_piece, letters, -letters))
        votes = ids != splitter.silent_piece
        ids, known = ids[votes], Runs(every.sum(votes.astype(int)))
        sizes = np.stack([every.counts, unknown], 1).astype(np.float32)
        return known.sum(self._by_pieces.piece_table, ids), ids, known, sizes
