"""A frozen encoder's output for many texts, computed once and read from disk.

A file is named after the encoder and the texts of its batches, so its content does not depend on
who writes it. Processes that share a folder share the work, and their results stay the same.
"""

import hashlib
import random
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from yofo.atomic import atomic_path
from yofo.encoder.config import EncoderConfig
from yofo.encoder.precision import Precision, mixed_precision
from yofo.encoder.vectors import AnyEncoder, chunks_of, window_vectors
from yofo.runtime.reader import BATCH_TOKENS
from yofo.runtime.text.pieces import Pieces
from yofo.text.batch import Batch, inference_groups, send

_STORED = torch.float16  # it halves the disk; layer-normalised values lose about 1e-3
BLOCK_TEXTS = 4096  # are sorted by length together, so the first texts of a list need few files
_SHARD_BATCHES = 8  # the most work that a crash loses

OnProgress = Callable[[int, int], None]  # the batches that are done, and all


class View(NamedTuple):
    """What is stored of a text."""

    depth: int  # the layer whose output it is
    via: int = (
        0  # it is computed from the stored form of this lower layer, which may be there already
    )
    by_window: bool = False  # one pooled row for each window, and not a row for each piece

    def rows(self, text: Pieces) -> int:
        return len(text.windows) if self.by_window else text.length


class Frozen(NamedTuple):
    encoder: AnyEncoder
    config: EncoderConfig
    digest: str  # of the pre-trained weights
    precision: Precision


@dataclass(frozen=True)
class Shard:
    """Some batches of texts, with a file for each view."""

    stem: Path
    batches: list[list[Pieces]]
    width: int

    @cached_property
    def texts(self) -> list[Pieces]:
        return [text for batch in self.batches for text in batch]

    def path(self, view: View) -> Path:
        pooled = "-pooled" * view.by_window
        return self.stem.with_name(f"{self.stem.name}-{view.via}-{view.depth}{pooled}.f16")

    def offsets(self, view: View) -> list[int]:
        """Each text's first byte, and then the file's size."""
        rows = np.cumsum([0, *map(view.rows, self.texts)])
        return (rows * self.width * _STORED.itemsize).tolist()

    def has(self, view: View) -> bool:
        return (path := self.path(view)).exists() and path.stat().st_size == self.offsets(view)[-1]

    @torch.inference_mode()
    def write(self, frozen: Frozen, views: Sequence[View]) -> None:
        """It runs no layer whose output is stored already."""
        device, outputs = frozen.encoder.eval().piece_table.device, []
        sources = {View(view.via) for view in views} | {
            View(view.depth, view.via) for view in views
        }
        stored = {view: Features([self], view) for view in sources if self.has(view)}
        for texts in self.batches:
            batch = Batch.of(texts).to(device)
            known = {view: features.padded(batch) for view, features in stored.items()}
            with mixed_precision(frozen.precision, device):
                outputs.append(
                    [rows.to("cpu", _STORED) for rows in _rows(frozen, batch, views, known)]
                )
        for view, parts in zip(views, zip(*outputs, strict=True), strict=True):
            with atomic_path(self.path(view)) as draft:
                draft.write_bytes(torch.cat(parts).numpy().data)


class Features:
    """One view of the texts of some shards. Only their places are held in memory."""

    def __init__(self, shards: Sequence[Shard], view: View) -> None:
        self._view, self._width = view, shards[0].width
        self._places = {
            text.key: (path, offset)
            for shard in reversed(shards)  # of two texts with the same pieces, the first counts
            for path in [str(shard.path(view))]
            for text, offset in zip(shard.texts, shard.offsets(view), strict=False)
        }

    def rows(self, texts: Sequence[Pieces]) -> Tensor:
        """(row, hidden), text after text."""
        counts = list(map(self._view.rows, texts))
        rows = torch.empty(sum(counts), self._width, dtype=_STORED)
        for text, part in zip(
            texts, np.split(rows.numpy(), np.cumsum(counts[:-1], dtype=int)), strict=True
        ):
            path, offset = self._places[text.key]
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123, as a Path is slower
                file.seek(offset)
                file.readinto(part.data)
        return rows.float()

    def padded(self, batch: Batch) -> Tensor:
        """(window, token, hidden). A pooled window has one token."""
        rows = send(self.rows(batch.texts), batch.ids.device)
        if self._view.by_window:
            return rows[:, None]
        return rows.new_zeros(*batch.real.shape, self._width).index_put_((batch.real,), rows)


def plan_shards(
    corpora: Sequence[Sequence[Pieces]], frozen: Frozen, folder: Path, wanted: Collection[Pieces]
) -> list[Shard]:
    """Those that hold the `wanted` texts. Each corpus, such as a split, is cut up apart from the others."""
    keys, config = {text.key for text in wanted}, frozen.config
    # An encoder that `transformers` runs may end in a norm, wherever it is cut off.
    cut = config.layers if config.stock and not config.cuts_cleanly else None
    source = frozen.digest, frozen.precision, config.pooling, cut
    shards = []
    for batches in (batches for corpus in corpora for batches in _in_shards(corpus)):
        if not keys.isdisjoint(held := [text.key for batch in batches for text in batch]):
            name = hashlib.sha256(str((source, [*map(len, batches)])).encode() + b"".join(held))
            shards.append(Shard(folder / name.hexdigest()[:24], batches, config.hidden))
            keys.difference_update(held)  # a later list may have the same pieces again
    return shards


def encode(
    shards: Sequence[Shard],
    frozen: Frozen,
    views: Sequence[View],
    on_progress: OnProgress = lambda done, total: None,
) -> None:
    """Writes what the shards lack of these views."""
    missing = [shard for shard in shards if not all(map(shard.has, views))]
    done, total = 0, sum(len(shard.batches) for shard in missing)
    if missing:
        on_progress(done, total)
    # Each process takes them in another order, so that two seldom write the same file.
    for shard in random.Random().sample(missing, len(missing)):
        if lacking := [view for view in views if not shard.has(view)]:
            shard.write(frozen, lacking)
        on_progress(done := done + len(shard.batches), total)


def _in_shards(corpus: Sequence[Pieces]) -> Iterator[list[list[Pieces]]]:
    for start in range(0, len(corpus), BLOCK_TEXTS):
        block = corpus[start : start + BLOCK_TEXTS]
        batches = [[block[row] for row in group] for group in inference_groups(block, BATCH_TOKENS)]
        for first in range(0, len(batches), _SHARD_BATCHES):
            yield batches[first : first + _SHARD_BATCHES]


def _rows(
    frozen: Frozen, batch: Batch, views: Sequence[View], known: dict[View, Tensor]
) -> Iterator[Tensor]:
    """For each view. `known` has the padded outputs that need not be computed."""
    steps = {View(view.via) for view in views if View(view.depth, view.via) not in known}
    steps |= {View(view.depth, view.via) for view in views}
    missing = sorted(step for step in steps if step.depth and step not in known)
    outputs = {
        step: torch.zeros(*batch.ids.shape, frozen.config.hidden, device=batch.ids.device)
        for step in missing
    }
    for rows, width in chunks_of(batch) if missing else ():
        ids, real = batch.ids[rows, :width], batch.real[rows, :width]
        # One pass gives all that start at the embeddings. Only our own layers can start in the middle.
        whole = [step for step in missing if frozen.config.stock or not step.via]
        at_once = frozen.encoder.outputs(ids, real, [step.depth for step in whole]) if whole else []
        by_step = dict(zip(whole, at_once, strict=True))
        for step in missing:
            if (hidden := by_step.get(step)) is None:
                start = (known | outputs)[View(step.via)][rows, :width]
                hidden = frozen.encoder.run(range(step.via, step.depth), start, real)  # type: ignore[operator]
            outputs[step][rows, :width] = hidden.to(_STORED).float()
    for view in views:
        hidden = (known | outputs)[View(view.depth, view.via)]
        yield (
            window_vectors(hidden, batch.real, frozen.config)
            if view.by_window
            else hidden[batch.real]
        )
