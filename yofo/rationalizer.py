"""A trained model, from texts to labels and the spans that they rest on."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import torch
from tokenizers import Tokenizer

from yofo.explanation import AspectExplanation, Explanation, ScoredSpan
from yofo.model.config import Aspect
from yofo.model.folder import load_model, save_model
from yofo.model.inference import BATCH_TOKENS, KEPT, Reading, read
from yofo.model.network import Network
from yofo.text.pieces import PieceSplitter
from yofo.text.words import runs, word_spans


class Rationalizer:
    """Make one with `from_pretrained`."""

    def __init__(self, network: Network, tokenizer: Tokenizer, origin: dict[str, object]) -> None:
        self._network, self._origin = network, origin
        self._splitter = PieceSplitter(
            tokenizer, network.config.max_length, network.config.long_texts
        )

    @classmethod
    def from_pretrained(cls, folder: str | os.PathLike[str], *, device: str | None = None) -> Self:
        """Load a model folder, onto a GPU if there is one and `device` does not say otherwise."""
        network, tokenizer, origin = load_model(Path(folder))
        device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        return cls(network.to(device), tokenizer, origin)

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        save_model(Path(folder), self._network, self._splitter.tokenizer, self._origin)

    def explain(
        self, texts: str | Iterable[str], *, batch_tokens: int = BATCH_TOKENS
    ) -> list[Explanation]:
        """One explanation per text, in order. A lone string counts as one text."""
        texts = [texts] if isinstance(texts, str) else list(texts)
        for index, text in enumerate(texts):
            if not isinstance(text, str):
                raise TypeError(f"Text {index} is a {type(text).__name__}. Pass strings only.")
        pieces = self._splitter.split(texts)
        explanations = []
        for text, split, readings in zip(
            texts, pieces, read(self._network, pieces, batch_tokens), strict=True
        ):
            aspects = zip(self._network.config.aspects, readings, strict=True)
            found = {
                aspect.name: _explain_aspect(text, aspect, reading) for aspect, reading in aspects
            }
            explanations.append(Explanation(text, found, split.truncated))
        return explanations


def _explain_aspect(text: str, aspect: Aspect, reading: Reading) -> AspectExplanation:
    words, scores = word_spans(text).tolist(), reading.word_scores.tolist()
    best = int(reading.probabilities.argmax())
    return AspectExplanation(
        label=aspect.classes[best],
        probability=float(reading.probabilities[best]),
        spans=tuple(
            ScoredSpan(words[first][0], words[stop - 1][1], max(scores[first:stop]))
            for first, stop in runs(reading.kept)
        ),
        word_scores=tuple(scores),
        drop_layers=tuple(
            None if layer == KEPT else layer for layer in reading.drop_layers.tolist()
        ),
    )
