"""Batches for training, with the output of the frozen layers computed once and read from disk."""

import hashlib
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from yofo.atomic import atomic_path
from yofo.methods.inference import BATCH_TOKENS
from yofo.methods.yofo.model import Network
from yofo.text.batch import Batch, inference_groups
from yofo.text.pieces import Pieces
from yofo.training.job import Examples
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
    def write(self, network: Network) -> None:
        network.eval()
        with atomic_path(self.path) as draft, draft.open("wb") as file:
            for texts in self.batches:
                output = network.frozen_output(Batch.of(texts).to(network.device))
                file.write(output.half().cpu().numpy().tobytes())


class Loader:
    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self._places: dict[int, tuple[Path, int]] = {}  # text: its file and byte offset
        self._hidden = 0
        self._means = False  # the cache has one row per window

    def batch(self, indices: list[int]) -> Batch:
        batch = Batch.of([self.examples.texts[index] for index in indices])
        if self._places:
            rows = torch.cat([self._read(index) for index in indices]).float()
            if self._means:
                batch.frozen_output = rows[:, None]
            else:
                batch.frozen_output = rows.new_zeros(*batch.real.shape, self._hidden)
                batch.frozen_output[batch.real] = rows
        return batch

    def cache_frozen_layers(
        self, network: Network, folder: Path, world: World, on_progress: Callable[[int, int], None]
    ) -> None:
        """The workers write what `folder` lacks. It belongs to one encoder and is read by all."""
        shards = plan_shards(self.examples.texts, network, folder)
        missing = [shard for shard in world.share(shards) if not shard.written]
        done, total = 0, sum(len(shard.batches) for shard in missing)
        if missing:
            on_progress(done, total)
        # In an order of its own, so that runs which share the folder seldom write the same file.
        for shard in random.Random().sample(missing, len(missing)):
            if not shard.written:
                shard.write(network)
            on_progress(done := done + len(shard.batches), total)
        world.gather([])  # waits until every file is there
        self._places = {
            index: (shard.path, offset)
            for shard in shards
            for index, offset in shard.places.items()
        }
        self._hidden, self._means = network.config.encoder.hidden, network.caches_window_means

    def _read(self, index: int) -> torch.Tensor:
        path, offset = self._places[index]
        count = _rows(self.examples.texts[index], self._means) * self._hidden
        values = np.fromfile(path, _STORED, count=count, offset=offset)
        return torch.from_numpy(values).view(-1, self._hidden)


def plan_shards(texts: list[Pieces], network: Network, folder: Path) -> list[Shard]:
    means, row_bytes = network.caches_window_means, network.config.encoder.hidden * _STORED.itemsize
    groups = inference_groups(texts, BATCH_TOKENS)
    digest = hashlib.sha256(str((network.options.frozen_layers, means, groups)).encode())
    for window in (window for text in texts for window in text.windows):
        digest.update(window.ids.tobytes())
    shards = []
    for first in range(0, len(groups), _SHARD_BATCHES):
        own, places, size = groups[first : first + _SHARD_BATCHES], {}, 0
        for index in (index for group in own for index in group):
            places[index] = size
            size += _rows(texts[index], means) * row_bytes
        batches = [[texts[index] for index in group] for group in own]
        shards.append(
            Shard(folder / f"{digest.hexdigest()[:16]}-{first}.f16", batches, places, size)
        )
    return shards


def _rows(text: Pieces, means: bool) -> int:
    return len(text.windows) if means else text.length
