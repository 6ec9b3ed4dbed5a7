"""Texts as windows of word pieces, each piece tied to its word."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from itertools import islice, pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from tokenizers import Encoding, Regex, Tokenizer, models, pre_tokenizers

from .markup import without_markup
from .query import Queried
from .reading import encodable, reading
from .relevance import relevance_to
from .sentences import sentence_edges
from .stretches import by_stretches
from .words import word_spans

LongTexts = Literal["windows", "truncate"]

NO_WORD = -1
_TEXTS_AT_ONCE = 256  # enough for the tokenizer's threads, whose results take much memory
_CONTROLS = "".join(
    chr(code) for code in (*range(0x20), *range(0x7F, 0xA0)) if chr(code) not in "\t\n\r"
)
_NO_PUNCTUATION = re.compile(r"[-.,;:!?…]+(?!\S)|(\S+)")  # its group is set for any other word


@dataclass(frozen=True, slots=True)
class Window:
    """One row of a batch: [CLS], a stretch of a text's pieces, and [SEP]."""

    ids: NDArray[np.int32]
    words: NDArray[np.int32]  # each piece's word in the text, or NO_WORD
    sentences: NDArray[np.int32] | None = None  # likewise, where a window has several


@dataclass(frozen=True)
class Pieces:
    windows: tuple[Window, ...]
    spans: NDArray[np.int32]  # (word, 2): each word's start and end
    truncated: bool
    by_sentence: bool = False  # each window is a sentence
    opening: int = 1  # the pieces at the start of each window: [CLS] and the encoder's prefix
    silent_piece: int = -1  # the id of the unknown piece, if that has no vote
    unreadable: bool = False  # most of its characters are in unknown pieces
    nearness: NDArray[np.float32] | None = None  # (word, feature): to the query, if it has one
    closing: int = 1  # the pieces at the end of each window: [SEP], and any statement or query

    @property
    def word_count(self) -> int:
        return len(self.spans)

    @cached_property
    def length(self) -> int:
        return sum(len(window.ids) for window in self.windows)

    @cached_property
    def key(self) -> bytes:
        """Texts with the same key look the same to an encoder."""
        return blake2b(
            b"".join(window.ids.tobytes() for window in self.windows), digest_size=12
        ).digest()


def ids_and_words(texts: Sequence[Pieces]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Of all windows in one sequence, with the words numbered through all texts."""
    windows = [window for text in texts for window in text.windows]
    ids, words = (np.concatenate([getattr(w, name) for w in windows]) for name in ("ids", "words"))
    firsts = np.cumsum([0, *(text.word_count for text in texts[:-1])])
    firsts = firsts.repeat([text.length for text in texts])
    return ids, np.where(words == NO_WORD, NO_WORD, words + firsts)


def nearness_of(texts: Sequence[Pieces]) -> NDArray[np.float32] | None:
    """(word, feature), through all texts."""
    parts = [text.nearness for text in texts if text.nearness is not None]
    return np.concatenate(parts) if parts else None


class _Segments(NamedTuple):
    words: NDArray[np.int64]  # (word, 2): where they are in the text
    read_words: NDArray[np.int64]  # and where in its reading
    sentences: NDArray[np.int64] | None  # each sentence's first word, if a window has several
    parts: list[str]  # what is tokenised, and shares no window with another part
    offsets: list[int]  # where each part starts in the reading


class PieceSplitter:
    def __init__(
        self,
        tokenizer: Tokenizer,
        max_length: int,
        long_texts: LongTexts,
        longest_sentence: int | None = None,
        by_sentence: bool = False,
        prefix: str = "",
        trim: bool = False,
        unknown_votes: bool = True,
        by_stretches: bool = False,
        statement: str = "",
        reads_query: bool = False,
        most_sentences: int | None = None,
    ) -> None:
        """With `longest_sentence` it finds the sentences, and with `by_sentence` each is a window.

        With `trim`, that window lacks the punctuation that stands alone at its ends. A `statement` ends
        each window, as the second of a pair of texts. Its pieces belong to no word. With `reads_query`,
        each text's query takes that place, and only the `most_sentences` that bear on it are read.
        """
        self.tokenizer = tokenizer
        tokenizer.no_truncation()
        tokenizer.no_padding()
        _spell_out_special_tokens(tokenizer)
        *self._opening, self._sep = tokenizer.encode(prefix.strip()).ids  # [CLS] and the prefix
        self._max_length, self._closing = max_length, [self._sep]
        self.reads_query, self._most_sentences = reads_query, most_sentences
        if statement:
            self._closing = self._pair_ending(statement)
        unknown = tokenizer.token_to_id(getattr(tokenizer.model, "unk_token", None) or "<unk>")
        self.unknown_piece: int = -1 if unknown is None else unknown
        self.silent_piece = -1 if unknown_votes else self.unknown_piece
        self.truncates = long_texts == "truncate"
        self._longest_sentence = longest_sentence
        self._by_sentence, self._trim, self.by_stretches = by_sentence, trim, by_stretches

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self.tokenizer.encode_special_tokens = True  # a tokenizer's pickle leaves this out

    def split(self, texts: Sequence[str]) -> list[Pieces]:
        pieces: list[Pieces] = []
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            some = texts[first : first + _TEXTS_AT_ONCE]
            segmented = [_past_controls(self._segment(text)) for text in some]
            parts = [part for segments in segmented for part in segments.parts]
            encodings = iter(self.encode(parts))
            pieces += [
                self._cut(text, one, list(islice(encodings, len(one.parts))))
                for text, one in zip(some, segmented, strict=True)
            ]
        return pieces

    def encode(self, parts: list[str]) -> list[Encoding]:
        return self.tokenizer.encode_batch(parts, add_special_tokens=False)

    def _pair_ending(self, second: str) -> list[int]:
        """All that follows the first of two texts. It is cut so that it leaves that half of a window."""
        *ids, last = self.tokenizer.encode("", encodable(second)).ids[1:]
        return [*ids[: self._max_length // 2], last]

    def _segment(self, text: str) -> _Segments:
        given, longest = word_spans(text), self._longest_sentence
        if self.by_stretches:
            read = encodable(without_markup(text))
            spans, edges = by_stretches(read, given, longest)
        else:
            read, spans = reading(without_markup(text), given)
            edges = sentence_edges(text, longest, given) if longest else None
        if not self._by_sentence or edges is None:
            return _Segments(given, spans, edges, [read], [0])
        # Each sentence is tokenised alone, so that not even its pieces depend on the others.
        starts, ends = spans[edges[:-1], 0].tolist(), spans[edges[1:] - 1, 1].tolist()
        if self._trim and starts:
            trimmed = (_trimmed(read, start, end) for start, end in zip(starts, ends, strict=True))
            starts, ends = map(list, zip(*trimmed, strict=True))
        parts = [read[start:end] for start, end in zip(starts, ends, strict=True)]
        return _Segments(given, spans, None, parts or [""], starts or [0])

    def _cut(self, text: str, segments: _Segments, encodings: list[Encoding]) -> Pieces:
        counts, closing = list(map(len, encodings)), self._closing
        ids = np.array([piece for encoding in encodings for piece in encoding.ids], np.int64)
        offsets = [offset for encoding in encodings for offset in encoding.offsets]
        starts, ends = np.array(offsets, np.int64).reshape(-1, 2).T
        words = _word_of_each_piece(ends + np.repeat(segments.offsets, counts), segments.read_words)
        sentences = nearness = None
        if self.reads_query:
            assert isinstance(text, Queried)
            closing = self._pair_ending(" ".join(without_markup(text.query).split()))
            is_read, nearness = relevance_to(text.query, text, self._most_sentences)
            kept = np.append(is_read, False)[np.maximum.accumulate(words)]
            words = np.where(np.isin(words, text.muted), NO_WORD, words)
            ids, starts, ends, words = (values[kept] for values in (ids, starts, ends, words))
            counts = [len(ids)]
        room = max(1, self._max_length - len(self._opening) - len(closing))
        if segments.sentences is not None:
            reached = np.maximum.accumulate(words)
            sentences = np.searchsorted(segments.sentences, reached, side="right") - 1
        units, edges = words if sentences is None else sentences, [0]
        for count in counts:
            if count <= room or self.truncates:
                edges.append(edges[-1] + min(count, room))
            else:
                start = edges[-1]
                edges += [
                    start + at for at in _window_edges(units[start : start + count], room)[1:]
                ]
        no_words = [NO_WORD] * len(self._opening), [NO_WORD] * len(closing)
        columns = [_framed(ids, edges, self._opening, closing), _framed(words, edges, *no_words)]
        columns += [] if sentences is None else [_framed(sentences, edges, *no_words)]
        windows = tuple(map(Window, *columns))
        spans, truncated = segments.words.astype(np.int32), edges[-1] < len(ids)
        unreadable = bool((ends - starts) @ np.where(ids == self.unknown_piece, 1, -1) > 0)
        cutting = self._by_sentence, len(self._opening), self.silent_piece
        return Pieces(windows, spans, truncated, *cutting, unreadable, nearness, len(closing))


def _window_edges(words: NDArray[np.int64], room: int) -> list[int]:
    """Windows of about equal length, so that none is a scrap, cut between words if possible."""
    edges = [0]
    while (left := len(words) - edges[-1]) > room:
        end = edges[-1] + math.ceil(left / math.ceil(left / room))
        stretch = words[edges[-1] : end + 1]
        boundaries = np.flatnonzero(stretch[1:] != stretch[:-1]) + 1
        edges.append(edges[-1] + int(boundaries[-1]) if len(boundaries) else end)
    return [*edges, len(words)]


def joined_sentences(
    text: Pieces, kept: NDArray[np.bool_], max_length: int
) -> tuple[Pieces, NDArray[np.int32]]:
    """The kept sentences as a text of their own, and the number that each of its words had."""
    opening, first = text.opening, text.windows[0].ids
    chosen = [text.windows[index] for index in np.flatnonzero(kept).tolist()]
    ids = np.concatenate([first[:0], *(window.ids[opening:-1] for window in chosen)])
    words = np.concatenate([first[:0], *(window.words[opening:-1] for window in chosen)])
    numbers = np.unique(words[words != NO_WORD])
    words = np.where(words == NO_WORD, NO_WORD, numbers.searchsorted(words))
    edges, end = [0], 0
    for window in chosen:  # as many whole sentences as fit share a window
        if end > edges[-1] and end - edges[-1] + len(window.ids) > max_length:
            edges.append(end)
        end += len(window.ids) - opening - 1
    edges.append(end)
    columns = (
        _framed(ids, edges, first[:opening], first[-1:]),
        _framed(words, edges, [NO_WORD] * opening, [NO_WORD]),
    )
    windows = tuple(map(Window, *columns))
    return replace(text, windows=windows, spans=text.spans[numbers], by_sentence=False), numbers


def _past_controls(segments: _Segments) -> _Segments:
    """SentencePiece's normaliser drops a control character at the start, and then gives early offsets."""
    parts = [part.lstrip(_CONTROLS) for part in segments.parts]
    triples = zip(segments.offsets, segments.parts, parts, strict=True)
    return segments._replace(
        parts=parts, offsets=[at + len(old) - len(new) for at, old, new in triples]
    )


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """A sentence that is all punctuation stays whole."""
    words = [word.span() for word in _NO_PUNCTUATION.finditer(text, start, end) if word[1]]
    return (words[0][0], words[-1][1]) if words else (start, end)


def _spell_out_special_tokens(tokenizer: Tokenizer) -> None:
    """A "[SEP]" or "<s>" in a user's text is text."""
    tokenizer.encode_special_tokens = True
    # A unigram model, as XLM-R's is, also has them as pieces, so each is cut after its first sign.
    added = (
        tokenizer.get_added_tokens_decoder() if isinstance(tokenizer.model, models.Unigram) else {}
    )
    if cuts := [
        f"{re.escape(token.content[0])}(?={re.escape(token.content[1:])})"
        for number, token in added.items()
        if token.special and number in tokenizer.encode(token.content, add_special_tokens=False).ids
    ]:
        cut = pre_tokenizers.Split(Regex("|".join(cuts)), "merged_with_previous")
        steps = [step for step in (tokenizer.pre_tokenizer, cut) if step is not None]
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)


def _framed(
    values: NDArray[np.integer], edges: list[int], opening: ArrayLike, closing: ArrayLike
) -> list[NDArray[np.int32]]:
    """The stretches between the edges, each with `opening` before it and `closing` after it."""
    return [
        np.concatenate([opening, values[start:stop], closing], dtype=np.int32)
        for start, stop in pairwise(edges)
    ]


def _word_of_each_piece(ends: NDArray[np.int64], spans: NDArray[np.int64]) -> NDArray[np.int64]:
    if not len(spans):
        return np.full(len(ends), NO_WORD)
    # By its last character, since some tokenizers count the space before a word as part of it.
    last = ends - 1
    words = np.searchsorted(spans[:, 0], last, side="right") - 1
    return np.where((words >= 0) & (last < spans[words, 1]), words, NO_WORD)
