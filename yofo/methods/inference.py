"""One deterministic pass from word pieces to logits, and to a score for each word."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from yofo.methods.protocol import Method, Output
from yofo.runtime.prediction import KEPT, UNREAD, Prediction
from yofo.runtime.reader import BATCH_TOKENS
from yofo.runtime.text.pieces import NO_WORD, Pieces
from yofo.text.batch import Batch, inference_groups


@torch.inference_mode()
def predict(
    method: Method,
    texts: Sequence[Pieces],
    batch_tokens: int = BATCH_TOKENS,
    load: Callable[[list[int]], Batch] | None = None,
    sparsity: float | None = None,
    aspects: list[int] | None = None,
) -> list[list[Prediction]]:
    """By text, and by these aspects or all. `load` makes the batch for some of the texts' indices."""
    method.eval()
    predictions: list[list[Prediction]] = [[] for _ in texts]
    for group in inference_groups(texts, batch_tokens):
        batch = load(group) if load else replace(Batch.of([texts[n] for n in group]), only=aspects)
        batch = batch.to(method.device)
        by_text = predictions_of(method(batch, sparsity=sparsity), batch, aspects)
        for index, of_text in zip(group, by_text, strict=True):
            predictions[index] = of_text
    return predictions


def predictions_of(
    output: Output, batch: Batch, aspects: list[int] | None = None
) -> list[list[Prediction]]:
    aspects = aspects or list(range(len(output.logits)))
    logits = [output.logits[aspect].float().cpu().numpy() for aspect in aspects]
    # The words of all texts are numbered in one sequence.
    edges = [0, *accumulate(batch.word_counts)]
    firsts = np.repeat(edges[:-1], batch.window_counts)
    piece_words = batch.words.cpu().numpy()
    rows, columns = (piece_words != NO_WORD).nonzero()
    words = piece_words[rows, columns] + firsts[rows]

    def by_word(by_piece: Tensor, unread: float) -> NDArray[Any]:
        """(aspect, word). A word has the highest value of its pieces."""
        values = by_piece.cpu().numpy()
        best = np.full((values.shape[1], edges[-1]), unread, dtype=values.dtype)
        for aspect, of_aspect in enumerate(best):
            np.maximum.at(of_aspect, words, values[rows, aspect, columns])
        return best

    word_logits, layers = map(by_word, _by_piece(output, batch, aspects), (-np.inf, UNREAD))
    votes = {n: output.votes[n].float().cpu().numpy() for n in aspects if n in output.votes}

    def prediction(text: int, column: int, aspect: int) -> Prediction:
        rows = slice(edges[text], edges[text + 1])
        voted = votes[aspect][rows] if aspect in votes else None
        return _never_empty(
            Prediction(logits[column][text], word_logits[column, rows], layers[column, rows], voted)
        )

    return [
        [prediction(text, *pair) for pair in enumerate(aspects)] for text in range(len(batch.texts))
    ]


def by_aspect(by_text: Sequence[Sequence[Prediction]]) -> list[Prediction]:
    """From what `predict` gives, one prediction of all texts for each aspect."""
    return list(map(Prediction.joined, zip(*by_text, strict=True)))


def _never_empty(prediction: Prediction) -> Prediction:
    """If a gate has dropped every word, the one that came nearest to passing is marked."""
    if not prediction.kept.any() and len(read := np.flatnonzero(prediction.drop_layers != UNREAD)):
        prediction.drop_layers[read[prediction.word_logits[read].argmax()]] = KEPT
    return prediction


def _by_piece(output: Output, batch: Batch, aspects: list[int]) -> tuple[Tensor, Tensor]:
    """Each piece's lowest score at the thresholded gates that it reached, and its drop layer."""
    alive = batch.real[:, None].expand(-1, len(aspects), -1)
    lowest = torch.full_like(alive, torch.inf, dtype=torch.float32)
    layers = torch.full_like(alive, KEPT, dtype=torch.int16)
    for depth, *values, thresholded in output.selections:
        # A gate below the last layer makes one choice for all aspects.
        mask, scores = (v.expand(-1, len(output.logits), -1)[:, aspects] for v in values)
        dropped = alive & (mask == 0)
        if thresholded:
            lowest = torch.where(alive, lowest.minimum(scores), lowest)
        else:  # no threshold brings these pieces back
            lowest = lowest.masked_fill(dropped, -torch.inf)
        layers = layers.masked_fill(dropped, depth + 1)
        alive = alive & ~dropped
    return lowest, layers
