"""A `word` or `sentence` model on NumPy and ONNX Runtime. It is what answers on a CPU, and what an export runs."""

import json
import os
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer

from .calibration import Calibration, Familiarity
from .checksums import require_checksums
from .errors import UserError
from .explainer import Explainer
from .gate import Gate
from .ignored import Ignored
from .layers import Rows, for_each_block, open_session, usable_threads
from .marking import Marker
from .prediction import KEPT, UNREAD, Aspect, Prediction, without_gate
from .reader import Reader
from .runs import Runs
from .spelling import Spelling
from .table import TableReader
from .text.pieces import (
    NO_WORD,
    Pieces,
    PieceSplitter,
    ids_and_words,
    joined_sentences,
    nearness_of,
)
from .votes import HEADS
from .weights import Floats, Weights, layer_norm

EXPORT_FORMAT = 3
DESCRIPTION, WEIGHTS, LAYERS, TOKENIZER = (
    "export.json",
    "weights.npz",
    "layers.onnx",
    "tokenizer.json",
)

LAYER_WEIGHTS = "encoder.layers."  # how the names of those that the graph takes begin

# The pieces in a group, over those in a batch of torch. Many are needed to fill blocks of one length.
_GROUP_BATCHES = 8


class Parts(NamedTuple):
    description: dict[str, Any]
    weights: dict[str, np.ndarray]
    graph: bytes  # the layers; empty if there are none
    tokenizer: Tokenizer


def load(folder: str | os.PathLike[str], threads: int | None = None) -> Explainer:
    """An exported model. It takes every core, unless `threads` says otherwise."""
    path = Path(folder)
    if not (path / DESCRIPTION).is_file():
        raise UserError(f"{path} has no {DESCRIPTION}. Give a folder that `yofo export` wrote.")
    try:
        description = json.loads((path / DESCRIPTION).read_text(encoding="utf-8"))
        if description["format_version"] != EXPORT_FORMAT:
            raise UserError(f"{path} has another format. Load it with the code in that folder.")
        require_checksums(path, description["sha256"])
    except (OSError, KeyError, json.JSONDecodeError) as error:
        raise UserError(f"The export in {path} is damaged ({error}). Copy it again.") from error
    with np.load(path / WEIGHTS) as stored:
        weights = dict(stored)
    tokenizer = Tokenizer.from_file(str(path / TOKENIZER))
    parts = Parts(description, weights, (path / LAYERS).read_bytes(), tokenizer)
    return OnnxModel(parts, threads or usable_threads()).explainer


class OnnxModel:
    def __init__(self, parts: Parts, threads: int) -> None:
        about, self._threads = parts.description, threads
        layers = {k: w for k, w in parts.weights.items() if k.startswith(LAYER_WEIGHTS)}
        others = ((k, w) for k, w in parts.weights.items() if k not in layers)
        weights = Weights({k: w.astype(np.float32, copy=False) for k, w in others})
        self._embeddings, self._epsilon = weights.under("encoder.embeddings"), about["norm_epsilon"]
        self._session = open_session(parts.graph, layers) if parts.graph else None
        self._gate = Gate(weights, **about["gate"]) if about["gate"] else None
        self._window = about["splitter"]["max_length"]
        self._vote_depth = about["depths"][0]
        self._top_by_cls = about["top_pooling"] == "cls"
        aspects = list(map(Aspect.described, about["aspects"]))
        self._heads = [
            HEADS[aspects[n].kind](weights.under(f"votes.{n}"), members)
            for n, members in enumerate(about["members"])
        ]
        splitter = PieceSplitter(parts.tokenizer, **about["splitter"])
        reader = Reader(splitter, self._predict, self._embeddings["pieces"])
        is_table = not (self._session or self._gate) and TableReader.suits(splitter)
        table, spelling = (
            TableReader(reader, self._heads) if is_table else None,
            Spelling.among(parts.weights),
        )
        self.explainer = Explainer(
            reader,
            table or reader,
            Marker(**about["marker"], thresholds=weights["votes.share_thresholds"]),
            aspects,
            about["certified"],
            [Calibration(**one) for one in about["calibrations"]],
            None
            if about["familiarity_threshold"] is None
            else Familiarity(weights["centres"], about["familiarity_threshold"]),
            spelling,
            Ignored(about["ignored"]),
            cache(partial(table.sparse, spelling)) if table else None,
        )

    def _predict(
        self, texts: list[Pieces], aspects: list[int], sparsity: float | None, batch_tokens: int
    ) -> list[Prediction]:
        by_group = [
            list(self._by_sentences(self._gate, group, aspects, sparsity))
            if self._gate
            else self._by_words(group, aspects)
            for group in _groups(texts, _GROUP_BATCHES * batch_tokens)
        ]
        return list(map(Prediction.joined, zip(*by_group, strict=True)))

    def _by_sentences(
        self, gate: Gate, texts: list[Pieces], aspects: list[int], sparsity: float | None
    ) -> Iterator[Prediction]:
        (ids, words), counts = ids_and_words(texts), [len(text.windows) for text in texts]
        owners = Runs([len(window.ids) for text in texts for window in text.windows]).owners
        ids, words, owners = (values[words != NO_WORD] for values in (ids, words, owners))
        exists = np.arange(max(counts)) < np.array(counts)[:, None]
        sizes = np.zeros(exists.shape, np.float32)
        sizes[exists] = np.bincount(owners, minlength=sum(counts))
        pieces, places = np.unique(ids, return_inverse=True)
        cues = gate.cues(self._embeddings["pieces"][pieces])[places]
        strongest = Runs(sizes[sizes > 0]).max(cues)
        keep, scores = gate.choose(strongest, sizes, aspects, sparsity)
        edges = Runs([text.word_count for text in texts]).edges
        for column, aspect in enumerate(aspects):
            logits = np.full(edges[-1], -np.inf, np.float32)
            layers = np.full(edges[-1], UNREAD, np.int16)
            np.maximum.at(logits, words, scores[exists][owners, column])
            np.maximum.at(
                layers, words, np.where(keep[exists][owners, column], KEPT, 1).astype(np.int16)
            )
            kept = (text[:count, column] for text, count in zip(keep, counts, strict=True))
            pairs = zip(texts, kept, strict=True)
            short, numbers = zip(
                *(joined_sentences(*pair, self._window) for pair in pairs), strict=True
            )
            (read,) = self._by_words(short, [aspect])
            votes = np.zeros((edges[-1], read.logits.shape[1]), np.float32)
            votes[np.concatenate(list(map(np.add, numbers, edges)))] = read.votes
            yield Prediction(read.logits, logits, layers, votes)

    def _by_words(self, texts: Sequence[Pieces], aspects: list[int]) -> list[Prediction]:
        (ids, words), by_text = ids_and_words(texts), Runs([text.word_count for text in texts])
        read = np.bincount(words[words != NO_WORD], minlength=by_text.edges[-1]) > 0
        voting = np.flatnonzero((words != NO_WORD) & (ids != texts[0].silent_piece))
        by_word = Runs(np.bincount(words[voting], minlength=len(read)))
        lengths = [len(window.ids) for text in texts for window in text.windows]
        encoded = self._encoded(ids, lengths)
        # A window's words are moved until their mean is its [CLS].
        if self._top_by_cls and encoded[1:]:
            windows, last = Runs(lengths), encoded[1]
            voters = Runs(np.bincount(windows.owners[voting], minlength=len(windows)))
            last += windows.spread(
                last[windows.edges[:-1]] - voters.sum(last, voting) / voters.counts.clip(1)[:, None]
            )
        layers = [by_word.sum(hidden, voting) for hidden in encoded]
        alone = by_word.sum(self._embeddings["pieces"], ids[voting])
        in_context = layers[0] if self._vote_depth else None
        closings = None
        if self._vote_depth and texts[0].closing > 1:
            closings = _closing_sums(texts, encoded[0], lengths), by_text
        words_read = alone, in_context, ids[voting], by_word, nearness_of(texts), closings
        top = np.c_[layers[1], by_word.counts.astype(np.float32)] if layers[1:] else None
        return [
            without_gate(*head.tally(head.of_words(*words_read), by_text, top), read)
            for head in (self._heads[aspect] for aspect in aspects)
        ]

    def _encoded(self, ids: np.ndarray, lengths: list[int]) -> list[Floats]:
        """From all windows' pieces, one after another, to the layers that vote."""
        if not (session := self._session):
            return []
        weights, firsts = self._embeddings, np.cumsum([0, *lengths])
        table = weights["pieces"]
        outputs = [np.empty((len(ids), table.shape[1]), np.float32) for _ in session.get_outputs()]

        def run(rows: Rows, length: int) -> None:
            places = firsts[rows, None] + np.arange(length)
            hidden = table[ids[places]]
            if "positions" in weights:  # a graph by torch's exporter adds them itself
                hidden = layer_norm(hidden + weights["positions"][:length], self._epsilon)
                hidden = hidden * weights["norm.weight"] + weights["norm.bias"]
            for output, values in zip(outputs, session.run(None, {"hidden": hidden}), strict=True):
                output[places] = values

        for_each_block(run, lengths, self._threads)
        return outputs


def _closing_sums(texts: Sequence[Pieces], hidden: Floats, lengths: list[int]) -> Floats:
    """For each text, over the pieces that follow it in its windows."""
    sizes = [text.closing for text in texts for _ in text.windows]
    places = [
        np.arange(end - size, end) for end, size in zip(np.cumsum(lengths), sizes, strict=True)
    ]
    return Runs([text.closing * len(text.windows) for text in texts]).sum(
        hidden, np.concatenate(places)
    )


def _groups(texts: list[Pieces], most: int) -> Iterator[list[Pieces]]:
    """In order. The gate pads every text of a group to the most windows, so that counts too."""
    group: list[Pieces] = []
    pieces = windows = 0
    for text in texts:
        pieces, windows = pieces + text.length, max(windows, len(text.windows))
        if group and max(pieces, windows * (len(group) + 1)) > most:
            yield group
            group, pieces, windows = [], text.length, len(text.windows)
        group.append(text)
    yield group
