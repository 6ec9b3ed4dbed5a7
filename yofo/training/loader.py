"""Batches of examples, with their marks and the stored output of the frozen layers."""

import numpy as np
import torch

from yofo.encoder.features import Features
from yofo.methods.dataset import Examples
from yofo.text.batch import Batch


class Loader:
    def __init__(self, examples: Examples, features: Features | None = None) -> None:
        self.examples, self.features = examples, features
        self.lengths = [text.length for text in examples.texts]

    def batch(self, indices: list[int]) -> Batch:
        batch = Batch.of([self.examples.texts[index] for index in indices])
        if marks := self.examples.marks:
            by_text = zip((marks[index] for index in indices), batch.word_counts, strict=True)
            values = [
                np.full(count, np.nan) if flags is None else flags for flags, count in by_text
            ]
            batch.marks = torch.from_numpy(np.concatenate(values, dtype=np.float32))
        if taught := self.examples.taught:
            batch.taught = torch.from_numpy(np.concatenate([taught[n].by_word() for n in indices]))
        batch.frozen_output = self.features.padded(batch) if self.features else None
        return batch
