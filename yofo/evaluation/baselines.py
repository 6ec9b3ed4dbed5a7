"""Rationales that learn nothing: the floor under a model's word F1."""

from collections.abc import Sequence

import numpy as np

from yofo.evaluation.metrics import overlap_counts, word_scores
from yofo.runtime.text.words import Flags, runs


def random_spans(like: Flags, random: np.random.Generator) -> Flags:
    """Spans of the same lengths as those of `like`, anywhere in the text."""
    lengths = random.permutation([stop - first for first, stop in runs(like)]).astype(int)
    # Each span takes one of the gaps around the unmarked words, so no two touch.
    gaps = np.sort(random.choice(len(like) - lengths.sum() + 1, len(lengths), replace=False))
    flags = np.zeros(len(like), dtype=bool)
    for first, length in zip(gaps + lengths.cumsum() - lengths, lengths, strict=True):
        flags[first : first + length] = True
    return flags


def window(words: int, start: float, share: float) -> Flags:
    """A share of the words, from a relative position."""
    flags = np.zeros(words, dtype=bool)
    first = int(start * words)
    flags[first : first + round(share * words)] = True
    return flags


def baseline_scores(gold: Sequence[Flags], share: float, seed: int) -> dict[str, dict[str, float]]:
    """Each rule keeps `share` of the words. The best window is chosen on `gold` itself, which flatters it."""

    def windows_from(start: float) -> dict[str, float]:
        return word_scores(overlap_counts([window(len(g), start, share) for g in gold], gold))

    random = np.random.default_rng(seed)
    starts = (percent / 100 for percent in range(int(100 * (1 - share)) + 1))
    windows = [windows_from(start) | {"start": start} for start in starts]
    return {
        "random": word_scores(overlap_counts([random.random(len(g)) < share for g in gold], gold)),
        "first_words": windows_from(0),
        "best_window": max(windows, key=lambda scores: scores["f1"]),
    }
