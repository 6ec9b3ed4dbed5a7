"""The names of the classes, and their descriptions, as texts to learn from."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from yofo.data.files.sheet import listed
from yofo.data.own.labels import value_key
from yofo.errors import UserError
from yofo.settings import PrepareSettings

# They are words, and say nothing of the texts of their class.
_EMPTY_WORDS = {"true", "false", "yes", "none", "other", "misc", "label", "class", "category"}
_BETWEEN_WORDS = re.compile(r"[_\-/.:>]+|(?<=[a-z])(?=[A-Z][a-z])")
_WORD = re.compile(r"[^\W\d_]{3,}|[\u0e00-\ud7ff]")  # in Chinese or Thai, one letter may be a word


def parse_classes(given: Sequence[str]) -> dict[str, str]:
    """From the NAME[=DESCRIPTION] of --class. Several descriptions of one class are joined."""
    classes: dict[str, str] = {}
    for name, _, description in (map(str.strip, one.partition("=")) for one in given):
        if not name:
            raise UserError(
                "--class needs a name. Write it as in --class 'fault=it does not work'."
            )
        classes[name] = f"{classes.get(name, '')} {description}".strip()
    return classes


def named_classes(settings: PrepareSettings, labels: Collection[str | None]) -> dict[str, str]:
    """The descriptions of the classes that the user has named, by those names as the labels spell them."""
    spelt = {value_key(label): label for label in labels if label} if settings.classes else {}
    return {spelt.get(value_key(name), name): text for name, text in settings.classes.items()}


def class_examples(
    classes: Sequence[str], settings: PrepareSettings, with_rows: Collection[str]
) -> dict[str, list[str]]:
    """For each class, its name if that is in words of its own, and its description if it has one."""
    texts = {name: " ".join(_BETWEEN_WORDS.sub(" ", name).split()) for name in classes}
    words = {n: {*_WORD.findall(text.casefold())} - _EMPTY_WORDS for n, text in texts.items()}
    # Names such as "topic 1" and "topic 2" all have the same words, which tell no class from another.
    alike, described = Counter(map(frozenset, words.values())), named_classes(settings, classes)
    telling = {name for name, its in words.items() if its and alike[frozenset(its)] < len(classes)}
    examples = {
        name: [*([texts[name]] if name in telling else []), *filter(None, [described.get(name)])]
        for name in classes
    }
    unknown = [name for name in classes if not examples[name] and name not in with_rows]
    # Among so many words, "yes" and "w2" are meant as words too.
    if 10 * len(unknown) > len(classes):
        raise UserError(
            f"The class {listed(sorted(unknown))} has no row, and its name does not say what it is. "
            "Describe it, as in --class 'NAME=what its texts are about'."
        )
    return {name: texts for name, texts in examples.items() if texts} | {
        name: [name] for name in unknown
    }
