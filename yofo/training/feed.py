"""Batches for training, with the output of the frozen layers computed once and read from disk."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from yofo.atomic import atomic_path
from yofo.model.inference import BATCH_TOKENS
from yofo.model.network import Network
from yofo.text.batch import Batch, inference_groups
from yofo.training.job import Examples
from yofo.training.team import Team

_STORED = np.dtype(np.float16)  # halves the disk; layer-normalised values lose about 1e-3


class Feed:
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
        self, network: Network, folder: Path, team: Team, on_progress: Callable[[int, int], None]
    ) -> None:
        """Each worker writes one file of `folder`, which belongs to one encoder and is read by all."""
        texts, hidden = self.examples.texts, network.config.encoder.hidden
        self._means = network.caches_window_means
        groups = inference_groups(texts, BATCH_TOKENS)
        digest = hashlib.sha256(
            str((network.options.frozen_layers, self._means, team.size, groups)).encode()
        )
        for window in (window for text in texts for window in text.windows):
            digest.update(window.ids.tobytes())
        places = {}
        for rank in range(team.size):
            path, offset = folder / f"{digest.hexdigest()[:16]}-{rank}.f16", 0
            for index in (index for group in groups[rank :: team.size] for index in group):
                places[index] = (path, offset)
                offset += self._rows(index) * hidden * _STORED.itemsize
            if rank == team.rank and not (path.exists() and path.stat().st_size == offset):
                self._write(network, team.share(groups), path, on_progress)
        team.gather([])  # waits until every file is there
        self._places, self._hidden = places, hidden

    @torch.inference_mode()
    def _write(
        self,
        network: Network,
        groups: list[list[int]],
        path: Path,
        on_progress: Callable[[int, int], None],
    ) -> None:
        network.eval()
        with atomic_path(path) as draft, draft.open("wb") as file:
            for done, group in enumerate(groups, start=1):
                batch = self.batch(group).to(network.device)
                file.write(network.frozen_output(batch).half().cpu().numpy().tobytes())
                on_progress(done, len(groups))

    def _rows(self, index: int) -> int:
        text = self.examples.texts[index]
        return len(text.windows) if self._means else text.length

    def _read(self, index: int) -> torch.Tensor:
        path, offset = self._places[index]
        values = np.fromfile(path, _STORED, count=self._rows(index) * self._hidden, offset=offset)
        return torch.from_numpy(values).view(-1, self._hidden)
