"""The texts of a run as word pieces, in the lists in which they are encoded."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from yofo.encoder.features import Features, Frozen, View, encode, plan_shards
from yofo.methods.dataset import Dataset, Examples, Lesson
from yofo.methods.inference import by_aspect, predictions_of
from yofo.methods.protocol import Method
from yofo.progress import progress_bar
from yofo.runtime.prediction import Prediction
from yofo.runtime.reader import BATCH_TOKENS
from yofo.runtime.text.pieces import Pieces, PieceSplitter
from yofo.text.batch import Batch, inference_groups


class Corpora:
    """Texts join a list when they are first seen. Stages that see the same lists share their features."""

    def __init__(self, splitter: PieceSplitter, *lists: Sequence[str]) -> None:
        self._splitter, self._pieces = splitter, dict[str, Pieces]()
        self.lists: list[list[Pieces]] = []
        for texts in lists:
            self.pieces(texts)

    def pieces(self, texts: Sequence[str]) -> list[Pieces]:
        if new := [text for text in dict.fromkeys(texts) if text not in self._pieces]:
            self.lists.append(self._splitter.split(new))
            self._pieces.update(zip(new, self.lists[-1], strict=True))
        return [self._pieces[text] for text in texts]

    def examples(self, rows: Dataset, lessons: Sequence[Lesson] = ()) -> Examples:
        parts = rows.texts, *(lesson.texts for lesson in lessons)
        return rows.examples([text for part in parts for text in self.pieces(part)], lessons)

    def batches(
        self,
        texts: Sequence[str],
        frozen: Frozen,
        views: Sequence[View],
        folder: Path,
        progress: bool = False,
    ) -> Iterator[tuple[list[int], Batch]]:
        """Their rows and themselves, with the last view as their `frozen_output`. It encodes what is lacking."""
        pieces, features = self.pieces(texts), None
        if views and pieces:
            shards = plan_shards(self.lists, frozen, folder, pieces)
            with progress_bar(
                "encode", None, "batch", disable=not progress, leave=False, delay=1
            ) as bar:

                def show(done: int, total: int) -> None:
                    bar.total = total
                    bar.update(done - bar.n)

                encode(shards, frozen, views, show)
            features = Features(shards, views[-1])
        for rows in inference_groups(pieces, BATCH_TOKENS):
            batch = Batch.of([pieces[row] for row in rows]).to(frozen.encoder.piece_table.device)
            batch.frozen_output = features.padded(batch) if features else None
            yield rows, batch

    @torch.inference_mode()
    def predictions(
        self,
        method: Method,
        texts: Sequence[str],
        frozen: Frozen,
        views: Sequence[View],
        folder: Path,
    ) -> list[Prediction]:
        """By aspect."""
        by_text = dict[int, list[Prediction]]()
        for rows, batch in self.batches(texts, frozen, views, folder):
            by_text.update(zip(rows, predictions_of(method(batch), batch), strict=True))
        return by_aspect([by_text[row] for row in range(len(texts))])
