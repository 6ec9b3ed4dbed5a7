"""Batches for training, with the output of the frozen layers computed once and read from disk."""

import hashlib
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from yofo.atomic import atomic_path
from yofo.methods.protocol import Method
from yofo.runtime.reader import BATCH_TOKENS
from yofo.runtime.text.pieces import Pieces
from yofo.text.batch import Batch, inference_groups
from yofo.training.dataset import Examples
from yofo.training.world import World

_STORED = np.dtype(np.float16)  # halves the disk; layer-normalised values lose about 1e-3
_SHARD_BATCHES = 8  # the most work that a crash loses


@dataclass(frozen=True)
class Shard:
    """One file of the cache. Its content does not depend on who writes it."""

    path: Path
    batches: list[list[Pieces]]
    places: dict[int, int]  # a text's index: its byte offset
    size: int

    @property
    def written(self) -> bool:
        return self.path.exists() and self.path.stat().st_size == self.size

    @torch.inference_mode()
    def write(self, method: Method) -> None:
        method.eval()
        with atomic_path(self.path) as draft, draft.open("wb") as file:
            for texts in self.batches:
                output = method.frozen_output(Batch.of(texts).to(method.device))
                file.write(output.half().cpu().numpy().tobytes())


class Loader:
    def __init__(self, examples: Examples) -> None:
        self.examples, self.lengths = examples, [text.length for text in examples.texts]
        self._places: dict[int, tuple[Path, int]] = {}  # text: its file and byte offset
        self._hidden = 0
        self._by_window = False  # whether the cache has a row for each window, and not each token

    def batch(self, indices: list[int]) -> Batch:
        batch = Batch.of([self.examples.texts[index] for index in indices])
        if marks := self.examples.marks:
            by_text = zip((marks[index] for index in indices), batch.word_counts, strict=True)
            values = [np.full(count, np.nan) if own is None else own for own, count in by_text]
            batch.marks = torch.from_numpy(np.concatenate(values, dtype=np.float32))
        if self._places:
            rows = torch.cat([self._read(index) for index in indices]).float()
            if self._by_window:
                batch.frozen_output = rows[:, None]
            else:
                batch.frozen_output = rows.new_zeros(*batch.real.shape, self._hidden)
                batch.frozen_output[batch.real] = rows
        return batch

    def cache_frozen_layers(
        self, method: Method, folder: Path, world: World, on_progress: Callable[[int, int], None]
    ) -> None:
        """The workers write what `folder` lacks. The folder is for one encoder, and all read it."""
        shards = plan_shards(self.examples.texts, method, folder)
        missing = [shard for shard in world.shard(shards) if not shard.written]
        done, total = 0, sum(len(shard.batches) for shard in missing)
        if missing:
            on_progress(done, total)
        # Each run takes them in another order, so that runs which share the folder seldom write the same file.
        for shard in random.Random().sample(missing, len(missing)):
            if not shard.written:
                shard.write(method)
            on_progress(done := done + len(shard.batches), total)
        world.all_gather([])  # waits until every file is there
        self._read_from(shards, method)

    def use_cache(self, method: Method, folder: Path) -> None:
        """If it has the output for all of these texts. Nothing is written."""
        shards = plan_shards(self.examples.texts, method, folder)
        if all(shard.written for shard in shards):
            self._read_from(shards, method)

    def _read_from(self, shards: list[Shard], method: Method) -> None:
        self._places = {
            index: (shard.path, offset)
            for shard in shards
            for index, offset in shard.places.items()
        }
        self._hidden, self._by_window = method.config.hidden, method.caches_by_window

    def _read(self, index: int) -> torch.Tensor:
        path, offset = self._places[index]
        count = _rows(self.examples.texts[index], self._by_window) * self._hidden
        values = np.fromfile(path, _STORED, count=count, offset=offset)
        return torch.from_numpy(values).view(-1, self._hidden)


def plan_shards(texts: list[Pieces], method: Method, folder: Path) -> list[Shard]:
    by_window, row_bytes = method.caches_by_window, method.config.hidden * _STORED.itemsize
    groups = inference_groups(texts, BATCH_TOKENS)
    digest = hashlib.sha256(str((method.encoder.frozen, by_window, groups)).encode())
    for window in (window for text in texts for window in text.windows):
        digest.update(window.ids.tobytes())
    shards = []
    for first in range(0, len(groups), _SHARD_BATCHES):
        own, places, size = groups[first : first + _SHARD_BATCHES], {}, 0
        for index in (index for group in own for index in group):
            places[index] = size
            size += _rows(texts[index], by_window) * row_bytes
        batches = [[texts[index] for index in group] for group in own]
        shards.append(
            Shard(folder / f"{digest.hexdigest()[:16]}-{first}.f16", batches, places, size)
        )
    return shards


def _rows(text: Pieces, by_window: bool) -> int:
    return len(text.windows) if by_window else text.length
