"""What a model makes of texts without labels, and how that has moved since earlier texts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import fisher_exact, mannwhitneyu

from yofo.runtime.calibration import unit_length
from yofo.runtime.weights import Floats

_FALSE_ALARM = 0.01  # the chance of any finding at all, where nothing has changed
_FAR = (0.9, 0.97)  # quantiles of the distance from the earlier texts
_NEIGHBOURS, _LEAST_WORD_TEXTS, _SHOWN_WORDS = 3, 8, 15
LEAST_TEXTS = 10
CLASS, UNSURE, WORD, UNLIKE = "class", "unsure", "evidence", "unlike"


class Sample(NamedTuple):
    """A model's answers for the texts of one file."""

    texts: Sequence[str]
    classes: Sequence[Sequence[str]]  # of each text
    unsure: Sequence[bool]
    words: Sequence[set[str]]  # that are marked in each text
    vectors: Floats
    scores: Sequence[float] = ()

    def counts(self, kind: str) -> Counter[str]:
        if kind == UNSURE:
            return Counter({UNSURE: sum(self.unsure)})
        return Counter(
            name
            for names in (self.classes if kind == CLASS else self.words)
            for name in sorted(names)
        )


class Move(NamedTuple):
    """The share of the texts that have something, or the mean score."""

    kind: str
    name: str
    now: float
    before: float | None = None
    is_clear: bool = False  # it is more than chance


class Drift(NamedTuple):
    texts: int
    earlier_texts: int
    moves: list[Move]
    unlike: list[str]  # the texts that are least like the earlier ones

    @property
    def figures(self) -> dict[str, Any]:
        """Without the words, which are the user's."""
        figures: dict[str, Any] = {"rows": self.texts}
        if self.earlier_texts:
            figures |= {
                "earlier_rows": self.earlier_texts,
                "findings": sum(m.is_clear for m in self.moves),
            }
        for kind, name, now, before, is_clear in (move for move in self.moves if move.kind != WORD):
            values = {"now": now} | (
                {} if before is None else {"before": before, "clear": int(is_clear)}
            )
            (figures.setdefault("classes", {}) if kind == CLASS else figures)[
                name if kind == CLASS else kind
            ] = values
        return figures

    def sentences(self, shown: Any = repr) -> list[str]:
        if not self.earlier_texts:
            return []
        lines = [_in_words(move, shown) for move in self.moves if move.is_clear]
        sizes = f"between {self.earlier_texts:,} earlier texts and these {self.texts:,}"
        return lines or [f"Nothing has moved by more than chance {sizes}."]


def drift_of(new: Sample, old: Sample | None, examples: int, compares_unsure: bool = True) -> Drift:
    """Each kind of test has an equal part of one risk."""
    moves = [Move("score", "", float(np.mean(new.scores)))] if len(new.scores) else []
    if old is None:
        for kind in (CLASS, UNSURE, WORD):
            counts = new.counts(kind).most_common(_SHOWN_WORDS if kind == WORD else None)
            moves += [Move(kind, name, count / len(new.texts)) for name, count in counts]
        return Drift(len(new.texts), 0, moves, [])
    level = _FALSE_ALARM / 4
    if moves:
        is_clear = bool(mannwhitneyu(new.scores, old.scores).pvalue < level)
        moves = [moves[0]._replace(before=float(np.mean(old.scores)), is_clear=is_clear)]
    moves += _moves(CLASS, new, old, level) + _moves(UNSURE, new, old, level) * compares_unsure
    distances, unlike = _unlike(new, old, level)
    farthest = dict.fromkeys(new.texts[row] for row in np.argsort(-distances, kind="stable"))
    moves += [unlike, *_moves(WORD, new, old, level)[:_SHOWN_WORDS]]
    return Drift(len(new.texts), len(old.texts), moves, [*farthest][:examples])


def _moves(kind: str, new: Sample, old: Sample, level: float) -> list[Move]:
    """By Fisher's exact test, the least likely by chance first."""
    now, before, sizes = new.counts(kind), old.counts(kind), (len(new.texts), len(old.texts))
    least = _LEAST_WORD_TEXTS if kind == WORD else 0
    names = [name for name in dict.fromkeys([*now, *before]) if now[name] + before[name] >= least]
    chances = {name: _chance((now[name], before[name]), sizes) for name in names}
    return [
        Move(
            kind,
            name,
            now[name] / sizes[0],
            before[name] / sizes[1],
            chances[name] < level / len(names),
        )
        for name in sorted(names, key=chances.__getitem__)
    ]


def _unlike(new: Sample, old: Sample, level: float) -> tuple[Floats, Move]:
    """Half of the earlier texts are the measure. Where nothing has changed, the other half is like the new ones."""
    order = np.random.default_rng(0).permutation(len(old.texts))
    measure, others = np.array_split(old.vectors[order], 2)
    centre = measure.mean(0)

    def distances(vectors: Floats) -> Floats:
        cosines = unit_length(vectors - centre) @ unit_length(measure - centre).T
        # A text of few words is far from the mean too, in a direction that some other may share by chance.
        return (
            2 - np.partition(cosines, -_NEIGHBOURS, 1)[:, -_NEIGHBOURS:].mean(1) - vectors @ centre
        )

    both, tests = (distances(new.vectors), distances(others)), []
    for limit in np.quantile(np.concatenate(both), _FAR):
        counts, sizes = [int((one > limit).sum()) for one in both], list(map(len, both))
        tests.append(
            (_chance(counts, sizes, "greater"), counts[0] / sizes[0], counts[1] / sizes[1])
        )
    chance, now, before = min(tests)
    return both[0], Move(UNLIKE, UNLIKE, now, before, chance < level / len(tests))


def _chance(counts: Sequence[int], sizes: Sequence[int], alternative: str = "two-sided") -> float:
    table = [[count, size - count] for count, size in zip(counts, sizes, strict=True)]
    return float(fisher_exact(table, alternative).pvalue)


def _in_words(move: Move, shown: Any) -> str:
    verb = "risen" if move.now > (move.before or 0) else "fallen"
    if move.kind == "score":
        return f"The mean score has {verb} from {move.before:.3g} to {move.now:.3g}."
    subject = {
        CLASS: f"of the class {shown(move.name)}",
        UNSURE: "on which the model is unsure",
        WORD: f"with {shown(move.name)} in their evidence",
        UNLIKE: "that are unlike most earlier ones",
    }[move.kind]
    return f"The share of the texts {subject} has {verb} from {move.before:.1%} to {move.now:.1%}."
