"""Batches for training, with the output of the frozen layers computed once and read from disk."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from yofo.atomic import atomic_path
from yofo.model.inference import BATCH_TOKENS
from yofo.model.network import Network
from yofo.text.batch import Batch, inference_groups, pad
from yofo.training.job import Examples
from yofo.training.team import Team

_STORED = np.dtype(np.float16)  # halves the disk; layer-normalised values lose about 1e-3


class Feed:
    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self._places: dict[int, tuple[Path, int]] = {}  # text: its file and byte offset
        self._hidden = 0

    def batch(self, indices: list[int]) -> Batch:
        batch = Batch.of([self.examples.texts[index] for index in indices])
        if self._places:
            windows = [window for index in indices for window in self._read(index)]
            batch.frozen_output = pad(windows).float()
        return batch

    def cache_frozen_layers(
        self, network: Network, folder: Path, team: Team, on_progress: Callable[[int, int], None]
    ) -> None:
        """Each worker writes one file of `folder`, which belongs to one encoder and is read by all."""
        texts, hidden = self.examples.texts, network.config.encoder.hidden
        groups = inference_groups(texts, BATCH_TOKENS)
        digest = hashlib.sha256(str((network.options.frozen_layers, team.size, groups)).encode())
        for window in (window for text in texts for window in text.windows):
            digest.update(window.ids.tobytes())
        places = {}
        for rank in range(team.size):
            path, offset = folder / f"{digest.hexdigest()[:16]}-{rank}.f16", 0
            for index in (index for group in groups[rank :: team.size] for index in group):
                places[index] = (path, offset)
                offset += texts[index].length * hidden * _STORED.itemsize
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
                output = network.encoder(batch.ids, batch.real, network.options.frozen_layers)
                file.write(output[batch.real].half().cpu().numpy().tobytes())
                on_progress(done, len(groups))

    def _read(self, index: int) -> tuple[torch.Tensor, ...]:
        text, (path, offset) = self.examples.texts[index], self._places[index]
        values = np.fromfile(path, _STORED, count=text.length * self._hidden, offset=offset)
        rows = torch.from_numpy(values).view(text.length, self._hidden)
        return torch.split(rows, [len(window.ids) for window in text.windows])
