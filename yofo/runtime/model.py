"""A `word` or `sentence` model on NumPy and ONNX Runtime. It is the int8 backend, and what an export runs."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer

from .calibration import Calibration, Familiarity
from .checksums import require_checksums
from .errors import UserError
from .explainer import Explainer
from .gate import Gate
from .layers import Rows, for_each_block, open_session
from .marking import Marker
from .prediction import KEPT, UNREAD, Aspect, Prediction
from .text.pieces import NO_WORD, Pieces, PieceSplitter, joined_sentences
from .votes import cast, word_inputs
from .weights import Floats, Weights, layer_norm

EXPORT_FORMAT = 2
DESCRIPTION, WEIGHTS, LAYERS, TOKENIZER = (
    "export.json",
    "weights.npz",
    "layers.onnx",
    "tokenizer.json",
)

# The pieces in a group, over those in a batch of torch. Many are needed to fill blocks of one length.
_GROUP_BATCHES = 8


class Parts(NamedTuple):
    description: dict[str, Any]
    weights: dict[str, np.ndarray]  # all but those of the layers
    graph: bytes  # the layers; empty if there are none
    tokenizer: Tokenizer


class Votes(NamedTuple):
    probabilities: Floats
    words: np.ndarray  # the numbers of those that voted
    weights: Floats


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
    return OnnxModel(parts, threads or os.cpu_count() or 1).explainer


class OnnxModel:
    def __init__(self, parts: Parts, threads: int) -> None:
        about, self._threads = parts.description, threads
        weights = Weights({k: w.astype(np.float32, copy=False) for k, w in parts.weights.items()})
        self._embeddings, self._epsilon = weights.under("encoder.embeddings"), about["norm_epsilon"]
        self._session = open_session(parts.graph) if parts.graph else None
        self._gate = Gate(weights, **about["gate"]) if about["gate"] else None
        self._window = about["splitter"]["max_length"]
        self._multi, self._vote_depth = about["multi"], about["vote_depth"]
        aspects = [Aspect(n, tuple(own), multi=self._multi) for n, own in about["classes"].items()]
        self._heads = [weights.under(f"votes.{number}") for number in range(len(aspects))]
        marker = Marker(**about["marker"], thresholds=weights["votes.share_thresholds"])
        splitter = PieceSplitter(parts.tokenizer, **about["splitter"])
        self.explainer = Explainer(
            splitter,
            self._predict,
            marker,
            aspects,
            about["certified"],
            [Calibration(**one) for one in about["calibrations"]],
            None
            if about["familiarity_threshold"] is None
            else Familiarity(weights["centres"], about["familiarity_threshold"]),
            self._embeddings["pieces"],
        )

    def _predict(
        self, texts: list[Pieces], aspects: list[int], sparsity: float | None, batch_tokens: int
    ) -> list[list[Prediction]]:
        found: list[list[Prediction]] = []
        for group in _groups(texts, _GROUP_BATCHES * batch_tokens):
            if self._gate is None:
                by_aspect = self._by_words(group, aspects)
            else:
                by_aspect = self._by_sentences(self._gate, group, aspects, sparsity)
            found += map(list, zip(*by_aspect, strict=True))
        return found

    def _by_words(self, texts: list[Pieces], aspects: list[int]) -> Iterator[list[Prediction]]:
        def prediction(text: Pieces, votes: Votes) -> Prediction:
            logits = np.full(text.word_count, -np.inf, np.float32)
            words = np.concatenate([window.words for window in text.windows])
            logits[words[words != NO_WORD]] = np.inf
            return _prediction(logits, np.where(logits > 0, KEPT, UNREAD), votes)

        for by_text in self._votes(texts, aspects):
            yield list(map(prediction, texts, by_text))

    def _by_sentences(
        self, gate: Gate, texts: list[Pieces], aspects: list[int], sparsity: float | None
    ) -> Iterator[list[Prediction]]:
        windows, counts = [w for t in texts for w in t.windows], [len(t.windows) for t in texts]
        ids, words = (np.concatenate([getattr(w, n) for w in windows]) for n in ("ids", "words"))
        owners = np.arange(len(windows)).repeat([len(window.ids) for window in windows])
        ids, words, owners = (values[words != NO_WORD] for values in (ids, words, owners))
        exists = np.arange(max(counts)) < np.array(counts)[:, None]
        sizes = np.zeros(exists.shape, np.float32)
        sizes[exists] = np.bincount(owners, minlength=len(windows))
        pieces, places = np.unique(ids, return_inverse=True)
        cues = gate.cues(self._embeddings["pieces"][pieces])[places]
        keep, scores = gate.choose(
            np.maximum.reduceat(cues, _starts(owners)), sizes, aspects, sparsity
        )
        # The words of all texts are numbered in one sequence.
        edges = np.cumsum([0, *(text.word_count for text in texts)])
        words = words + edges[:-1].repeat(counts)[owners]
        for column, aspect in enumerate(aspects):
            logits, layers = np.full(edges[-1], -np.inf, np.float32), np.full(edges[-1], UNREAD)
            np.maximum.at(logits, words, scores[exists][owners, column])
            np.maximum.at(layers, words, np.where(keep[exists][owners, column], KEPT, 1))
            kept = (own[:count, column] for own, count in zip(keep, counts, strict=True))
            joined = [
                joined_sentences(*pair, self._window) for pair in zip(texts, kept, strict=True)
            ]
            (by_text,) = self._votes([short for short, _ in joined], [aspect])
            yield [
                _prediction(
                    logits[start:end], layers[start:end], votes._replace(words=numbers[votes.words])
                )
                for start, end, votes, (_, numbers) in zip(
                    edges[:-1], edges[1:], by_text, joined, strict=True
                )
            ]

    def _votes(self, texts: Sequence[Pieces], aspects: list[int]) -> Iterator[list[Votes]]:
        """By aspect and text."""
        windows = [window for text in texts for window in text.windows]
        ids, words = (np.concatenate([getattr(w, n) for w in windows]) for n in ("ids", "words"))
        read = np.flatnonzero((words != NO_WORD) & (ids != texts[0].silent_piece))
        owners = np.arange(len(texts)).repeat([text.length for text in texts])[read]
        starts = _starts((owners << 32) + words[read])
        pieces = np.diff(starts, append=len(read)).astype(np.float32)[:, None]
        own, lengths = self._embeddings["pieces"][ids], [len(window.ids) for window in windows]
        layers = [_sums(hidden[read], starts) for hidden in self._encoded(own, lengths)]
        in_context = layers[0] / pieces if self._vote_depth else None
        vectors = word_inputs(_sums(own[read], starts) / pieces, in_context)
        top = np.hstack([layers[1], pieces]) if layers[1:] else None
        counts = np.bincount(owners[starts], minlength=len(texts))
        numbers = np.split(words[read][starts], counts.cumsum()[:-1])
        for aspect in aspects:
            found = zip(
                cast(self._heads[aspect], vectors, top, counts.tolist(), self._multi),
                numbers,
                strict=True,
            )
            yield [Votes(chances, voted, weights) for (chances, weights), voted in found]

    def _encoded(self, vectors: Floats, lengths: list[int]) -> list[Floats]:
        """From the embeddings of all windows' pieces, one after another, to the layers that vote."""
        if not (session := self._session):
            return []
        weights, firsts = self._embeddings, np.cumsum([0, *lengths])
        outputs = [np.empty_like(vectors) for _ in session.get_outputs()]

        def run(rows: Rows, length: int) -> None:
            places = firsts[rows, None] + np.arange(length)
            hidden = layer_norm(vectors[places] + weights["positions"][:length], self._epsilon)
            hidden = hidden * weights["norm.weight"] + weights["norm.bias"]
            for output, values in zip(outputs, session.run(None, {"hidden": hidden}), strict=True):
                output[places] = values

        for_each_block(run, lengths, self._threads)
        return outputs


def _prediction(logits: Floats, layers: np.ndarray, votes: Votes) -> Prediction:
    weights = np.zeros((*votes.weights.shape[:-1], len(logits)), np.float32)
    weights[..., votes.words] = votes.weights
    own = (weights,) if weights.ndim == 1 else (weights[votes.probabilities.argmax()], weights)
    scores = np.exp(-np.logaddexp(0, -logits.astype(np.float64)))
    return Prediction(votes.probabilities, logits, scores, layers.astype(np.int16), *own)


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


def _starts(keys: np.ndarray) -> np.ndarray:
    """Where each run of equal keys begins."""
    return np.flatnonzero(np.diff(keys, prepend=-1))


def _sums(rows: Floats, starts: np.ndarray) -> Floats:
    """Of each run of rows. A step adds the next row of every run, which is much faster than `reduceat`."""
    sums, lengths = rows[starts], np.diff(starts, append=len(rows))
    for step in range(1, lengths.max(initial=1)):
        longer = np.flatnonzero(lengths > step)
        sums[longer] += rows[starts[longer] + step]
    return sums
