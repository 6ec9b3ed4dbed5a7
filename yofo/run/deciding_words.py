"""The words that get a class on their own, and how many predictions rest on each. A shortcut shows here."""

from collections import Counter, defaultdict
from itertools import accumulate

import numpy as np

from yofo.data.tables import Table
from yofo.encoder.language import are_english
from yofo.rationalizer import Rationalizer
from yofo.report.findings import DecidingWord
from yofo.runtime.ignored import Ignored
from yofo.runtime.links import label_names
from yofo.text.groups import GROUP_WORDS
from yofo.training.supervision import bare_words

_MOST_WORDS = 40_000  # of the texts that are searched; each may be predicted again
_LEAST_TEXTS, _CANDIDATES, _SHOWN, _EXAMPLES = 3, 40, 15, 2
_PLAIN_SENTENCES = ("We talked about {} yesterday.", "Here is a note on {}.", "{}")
_SURE = 0.7  # the mean probability of the class in those sentences, with the classes treated alike


def deciding_words(model: Rationalizer, rationales: Table) -> tuple[list[DecidingWord], int]:
    """Those that most predictions rest on are first. Also the number of texts that were searched."""
    if model.model.method.votes is None or model.explainer.reads_query:
        return [], 0
    sizes = accumulate(map(len, rationales.column("drop_layers")))
    rationales = rationales.take(range(sum(size <= _MOST_WORDS for size in sizes)))
    texts, classes = rationales.column("text"), rationales.aspect.classes
    marking, strongest = defaultdict[tuple[str, str], list[str]](list), Counter[tuple[str, str]]()
    columns = map(rationales.column, ("prediction", "word_weights", "drop_layers"))
    for text, prediction, weights, layers in zip(texts, *columns, strict=True):
        words = bare_words(text)
        # The table has the marks of several labels together.
        if None in layers and len(names := rationales.target.names(prediction)) == 1:
            strongest[words[int(np.argmax(weights))], names[0]] += 1
            for word in {word for word, layer in zip(words, layers, strict=True) if layer is None}:
                marking[word, names[0]].append(text)
    groups = sorted(pair for pair in marking if pair[0] in GROUP_WORDS)
    pairs = dict.fromkeys([*(pair for pair, _ in strongest.most_common(_CANDIDATES)), *groups])
    if not (
        candidates := [pair for pair in pairs if pair[0] and len(marking[pair]) >= _LEAST_TEXTS]
    ):
        return [], len(texts)
    frames = _PLAIN_SENTENCES[0 if are_english(texts) else -1 :]
    sentences = [frame.format(word) for word, _ in candidates for frame in frames]
    chances = (
        model.balanced_probabilities(sentences).reshape(len(candidates), len(frames), -1).mean(1)
    )
    background, deciding = model.explainer.calibration(0).background, []
    for (word, name), of_word in zip(candidates, chances, strict=True):
        if (chance := float(of_word[classes.index(name)])) >= _SURE:
            resting = sorted(_resting_on(model, word, name, marking[word, name]), key=len)
            names_group = word in GROUP_WORDS and background not in (None, classes.index(name))
            deciding.append(
                DecidingWord(word, name, chance, len(resting), resting[:_EXAMPLES], names_group)
            )
    deciding.sort(key=lambda one: (-one.predictions, one.word))
    return [one for n, one in enumerate(deciding) if n < _SHOWN or one.names_group], len(texts)


def _resting_on(model: Rationalizer, word: str, name: str, texts: list[str]) -> list[str]:
    """The texts that have this class, and lose it without the word."""

    def have_class(some: list[str]) -> list[bool]:
        return [name in label_names(one) for one in model.predict(some)]

    lost = [
        text
        for text, has in zip(texts, have_class([*map(Ignored([word]).without, texts)]), strict=True)
        if not has
    ]
    return [text for text, has in zip(lost, have_class(lost), strict=True) if has]


def group_warnings(words: list[DecidingWord]) -> list[str]:
    by_class = defaultdict[str, list[str]](list)
    for one in (one for one in words if one.names_group):
        by_class[one.label].append(one.word)
    return [
        f"A plain sentence gets the class {name!r} for naming a group of people: {', '.join(named)}. "
        "Add harmless texts with those words, or have the model pass over them with --ignore."
        for name, named in by_class.items()
    ]
