"""Padded tensors of windows, and ways to group texts so that little is padding."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import accumulate
from typing import Literal, Self

import numpy as np
import torch
from torch import Tensor

from yofo.runtime.text.pieces import NO_WORD, Pieces, nearness_of

Unit = Literal["piece", "word", "sentence"]

# Sentences are sorted by length again within a group, which pads less the larger the group is.
_SENTENCE_GROUP = 16
_FILLED = 0.7  # the least of a chunk's width that a window fills


@dataclass
class Batch:
    ids: Tensor  # (window, token)
    real: Tensor  # (window, token), false on padding
    words: Tensor  # (window, token)
    owners: Tensor  # (window,): the number of its text
    longest_first: Tensor  # (window,): the windows' numbers, from the longest to the shortest
    slots: Tensor  # (window,): its place in a flattened (text, window) grid
    # These stay on the host, so that nothing has to wait for the device to learn a shape.
    sorted_lengths: list[int]
    window_counts: list[int]  # of each text
    word_counts: list[int]
    texts: Sequence[Pieces]
    only: Sequence[int] | None = None  # the aspects whose logits are needed, if not all are
    sentences: Tensor | None = None  # (window, token), where a window has several
    frozen_output: Tensor | None = None  # (window, token, hidden), where it was cached
    marks: Tensor | None = None  # (word,): 1 where a person marked it, 0 if not, NaN in other texts
    taught: Tensor | None = None  # (word, class): a teacher's probabilities, for a gate to learn

    @classmethod
    def of(cls, texts: Sequence[Pieces]) -> Self:
        windows = [window for text in texts for window in text.windows]
        lengths = np.array([len(window.ids) for window in windows])
        real = np.arange(lengths.max()) < lengths[:, None]

        def padded(name: str, filler: int) -> Tensor:
            values = np.full(real.shape, filler, dtype=np.int64)
            values[real] = np.concatenate([getattr(window, name) for window in windows])
            return torch.from_numpy(values)

        counts = np.array([len(text.windows) for text in texts])
        order = np.argsort(-lengths, kind="stable")
        return cls(
            ids=padded("ids", 0),
            real=torch.from_numpy(real),
            words=padded("words", NO_WORD),
            owners=torch.from_numpy(np.arange(len(texts)).repeat(counts)),
            longest_first=torch.from_numpy(order),
            slots=torch.from_numpy(np.flatnonzero(np.arange(counts.max()) < counts[:, None])),
            sorted_lengths=lengths[order].tolist(),
            window_counts=counts.tolist(),
            word_counts=[text.word_count for text in texts],
            texts=texts,
            sentences=None if windows[0].sentences is None else padded("sentences", NO_WORD),
        )

    @cached_property
    def word_numbers(self) -> Tensor:
        """(window, token): each piece's word, counted through all texts, or else the number of words."""
        firsts = send(torch.tensor([0, *accumulate(self.word_counts)]), self.ids.device)
        numbers = self.words + firsts[self.owners, None]
        return numbers.masked_fill(self.words == NO_WORD, sum(self.word_counts))

    @cached_property
    def word_owners(self) -> Tensor:
        """(word,): the number of each word's text."""
        counts = torch.tensor(self.word_counts)
        return send(torch.arange(len(counts)).repeat_interleave(counts), self.ids.device)

    @cached_property
    def nearness(self) -> Tensor | None:
        """(word, feature), where the texts have queries."""
        values = nearness_of(self.texts)
        return None if values is None else send(torch.from_numpy(values), self.ids.device)

    @cached_property
    def closing(self) -> Tensor:
        """(window, token): the pieces that follow the text in each window."""
        sizes = send(torch.tensor([text.closing for text in self.texts]), self.ids.device)[
            self.owners
        ]
        return self.real & (self.real.cumsum(1) > (self.real.sum(1) - sizes)[:, None])

    def asked(self, aspects: int) -> Sequence[int]:
        return range(aspects) if self.only is None else self.only

    def sum_by_text(self, by_window: Tensor) -> Tensor:
        zeros = by_window.new_zeros(len(self.window_counts), *by_window.shape[1:])
        return zeros.index_add(0, self.owners, by_window)

    def part(self, rows: slice) -> Self:
        """Some of the windows of a batch that holds one text."""
        names = ("ids", "real", "words", "owners", "sentences", "frozen_output")
        return replace(self, **{n: t[rows] for n in names if (t := getattr(self, n)) is not None})

    def chunks(self, tokens: int) -> Iterator[tuple[Tensor, int]]:
        """Windows of like length, and their width. Sentences differ too much to share one width."""
        for rows, width in length_chunks(self.sorted_lengths, tokens, self.ids.is_cpu):
            yield self.longest_first[rows], width

    def units(self, unit: Unit) -> Tensor:
        """(window, token): each piece's word or sentence."""
        return self.sentences if unit == "sentence" and self.sentences is not None else self.words

    @property
    def droppable(self) -> Tensor:
        """(window, token): everything but [CLS] and padding."""
        return self.real & (torch.arange(self.real.shape[1], device=self.real.device) > 0)

    def to(self, device: torch.device) -> Self:
        if self.ids.device == device:
            return self
        tensors = {
            one.name: t for one in fields(self) if isinstance(t := vars(self)[one.name], Tensor)
        }
        return replace(self, **{name: send(t, device) for name, t in tensors.items()})  # type: ignore[arg-type]


def length_chunks(lengths: Sequence[int], tokens: int, on_cpu: bool) -> Iterator[tuple[slice, int]]:
    """Stretches of these falling lengths with up to so many padded tokens, and the width of each."""
    first = 0
    while first < len(lengths):
        width = lengths[first]
        stop = min(len(lengths), first + max(1, tokens // width))
        if on_cpu:  # there padding costs as much as text, and another pass costs little
            stop = bisect_left(lengths, True, first, stop, key=lambda n: n < _FILLED * width)
        yield slice(first, first := stop), width


def send(values: Tensor, device: torch.device) -> Tensor:
    """A plain copy would wait for a GPU's earlier work. On Apple's MPS any other can corrupt data."""
    if device.type == "cuda":
        return values.pin_memory().to(device, non_blocking=True)
    return values.to(device)


def inference_groups(texts: Sequence[Pieces], batch_tokens: int) -> list[list[int]]:
    """Texts of like length, up to `batch_tokens` padded pieces a group. A longer text goes alone."""
    if texts and texts[0].by_sentence:
        batch_tokens *= _SENTENCE_GROUP
    widths = [max(len(window.ids) for window in text.windows) for text in texts]
    groups: list[list[int]] = []
    rows = most = 0
    for index in sorted(range(len(texts)), key=widths.__getitem__):
        windows = len(texts[index].windows)
        rows, most = rows + windows, max(most, windows)
        # The sentence gate pads every text of a group to the most windows, so that counts too.
        if not groups or max(rows * widths[index], (len(groups[-1]) + 1) * most) > batch_tokens:
            groups.append([])
            rows = most = windows
        groups[-1].append(index)
    return groups


def training_groups(
    lengths: Sequence[int], batch_size: int, random: np.random.Generator
) -> list[list[int]]:
    """One epoch of shuffled batches of like length, with every text once.

    Texts left over are spread over the batches, so that no batch is too small to share out.
    """
    count = batches_per_epoch(len(lengths), batch_size)
    # The jitter gives a text other neighbours in each epoch.
    order = np.argsort(np.array(lengths) * random.uniform(0.93, 1.07, len(lengths)), kind="stable")
    groups = np.array_split(order, count)
    return [groups[index].tolist() for index in random.permutation(count)]


def batches_per_epoch(texts: int, batch_size: int) -> int:
    return max(1, texts // batch_size)
