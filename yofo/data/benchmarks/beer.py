"""BeerAdvocate reviews (McAuley, Leskovec and Jurafsky 2012; Lei, Barzilay and Jaakkola 2016)."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from yofo.data.corpus import Corpus, InputFile, Row, Source, open_text, parsing, polarity
from yofo.runtime.text.words import spaced_spans
from yofo.settings import PrepareSettings

RATED = ("appearance", "aroma", "palate", "taste", "overall")
RECIPE_LINES = 200  # the annotated lines on which recipes may be chosen

_ADDRESS = "http://people.csail.mit.edu/taolei/beer/"
_ANNOTATIONS = "annotations.json"
_SHA256 = {
    _ANNOTATIONS: "bb7bc1746bd133ce96be4bd46c2d6eaf265ef4a93b9dee3daf363e7c378a13b0",
    "reviews.aspect0.heldout.txt.gz": "c1cdef0b9e3b08eceb4dd57d87787b6523b3ddae39da9f9977a32f5c288393dd",
    "reviews.aspect1.heldout.txt.gz": "d5dd1d719f80a7637316ebe41e75bb2993557f25e7ccbad5b772d5b6be4e23c4",
    "reviews.aspect2.heldout.txt.gz": "8170d0c5b2804e9ed703e9541ff86319a92bb4e69c60e7c780b2e76f732f1c10",
}
_TERMS = (
    "The BeerAdvocate reviews are for research only. Stanford's SNAP took its copy down at "
    f"BeerAdvocate's request. Lei, Barzilay and Jaakkola publish these files at {_ADDRESS}"
)


def read_reviews(path: Path, aspect: str) -> list[Row]:
    def review(number: int, line: str) -> Row:
        ratings, text = line.split("\t", maxsplit=1)
        return Row(f"{path.name}:{number}", " ".join(text.split()), *_rate(ratings.split(), aspect))

    return _rows(path, review, "five ratings, a tab and a review")


def read_annotations(path: Path, aspect: str) -> list[Row]:
    def annotated(number: int, line: str) -> Row:
        # Only these fields are read: another one holds the reviewers' user names.
        review = json.loads(line)
        words, spans = spaced_spans(text := " ".join(review["x"])), review[str(RATED.index(aspect))]
        gold = [(words[first][0], words[stop - 1][1]) for first, stop in spans if stop > first]
        rated = _rate(review["y"], aspect)
        return Row(f"{path.name}:{number}", text, *rated, gold, number > RECIPE_LINES)

    return _rows(path, annotated, "an annotated review in JSON")


def _rows(path: Path, parse: Callable[[int, str], Row], layout: str) -> list[Row]:
    rows = []
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            with parsing(path, number, layout):
                rows += [parse(number, line)] if line.strip() else []
    return rows


def _rate(values: Sequence[str | float], aspect: str) -> tuple[dict[str, float | None], str | None]:
    raw: dict[str, float | None] = dict(zip(RATED, map(float, values), strict=True))
    if not all(rating is not None and 0 <= rating <= 1 for rating in raw.values()):
        raise ValueError("a rating is outside 0 to 1")
    return raw, _classify(raw[aspect])


def _classify(rating: float | None) -> str | None:
    return polarity(rating, negative_up_to=0.4, positive_from=0.6)


def _source(description: str, parts: tuple[str, ...], stem: str = "") -> Source:
    """`parts` names the review file to train on and, if there is one, the file for dev.

    Without a `stem`, each aspect has files of its own.
    """

    def files(aspect: str) -> list[InputFile]:
        aspect_stem = stem or f"aspect{RATED.index(aspect)}"
        names = [_ANNOTATIONS, *(f"reviews.{aspect_stem}.{part}.txt.gz" for part in parts)]
        return [InputFile(f"beer/{name}", _ADDRESS + name, _SHA256.get(name)) for name in names]

    def read(folder: Path, settings: PrepareSettings, seed: int) -> Corpus:
        annotations, *reviews = (folder / file.path for file in files(settings.aspect))
        train, *dev = (read_reviews(path, settings.aspect) for path in reviews)
        return Corpus(
            train, read_annotations(annotations, settings.aspect), dev[0] if dev else None
        )

    return Source(description, RATED[:3], read, _classify, files, _TERMS, RATED)


BEER = _source("BeerAdvocate reviews, the official decorrelated set", ("train", "heldout"))
BEER_CORRELATED = _source(
    "BeerAdvocate reviews, the official correlated set", ("train", "heldout"), stem="260k"
)
BEER_SMALL = _source(
    "BeerAdvocate reviews, about an eighth of the official training data", ("heldout",)
)
