"""TripAdvisor reviews (Wang, Lu and Zhai 2010), with rationales by Bao, Chang, Yu and Barzilay 2018."""

import csv
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from yofo.data.benchmarks.archives import open_members
from yofo.data.corpus import (
    CLASSES,
    Corpus,
    InputFile,
    Row,
    Source,
    binary_polarity,
    open_text,
    parsing,
    star_polarity,
)
from yofo.data.own.gold import flagged_spans
from yofo.settings import PrepareSettings

RATED = ("overall", "value", "rooms", "location", "cleanliness", "service")
RECIPE_ROWS = 50  # the annotated rows on which recipes may be chosen

_ARCHIVE = InputFile("hotel/data.zip", "https://people.csail.mit.edu/yujia/files/r2a/data.zip")
_REVIEWS = "hotel/tripadvisor.csv.gz"
_ANNOTATED = {"cleanliness": "hotel/hotel_Cleanliness.annotated.tsv"}
_TERMS = (
    f"The hotel reviews are for research only. {_REVIEWS} is a sample of the TripAdvisor corpus "
    f"of Wang, Lu and Zhai (2010), with the columns text, {', '.join(RATED)}. The annotated file is "
    f"data/target/hotel_Cleanliness.train in {_ARCHIVE.url}"
)


def read_reviews(path: Path, aspect: str) -> list[Row]:
    rows = []
    with open_text(path) as file:
        reader = csv.DictReader(file)
        for review in reader:
            with parsing(path, reader.line_num, "a review with its six ratings"):
                raw = {
                    name: float(review[name]) if review[name].strip() else None for name in RATED
                }
                label = star_polarity(raw[aspect])
                rows.append(Row(f"{path.name}:{reader.line_num}", review["text"], raw, label))
    return rows


def read_labelled(file: TextIO, path: Path, aspect: str, annotated: bool) -> list[Row]:
    """The official layout: tab-separated and never quoted, with a label of 0 or 1."""
    rows = []
    reader = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
    layout = "a label, a text and a 0 or 1 for each word" if annotated else "a label and a text"
    for count, review in enumerate(reader, start=1):
        with parsing(path, reader.line_num, layout):
            text = review["text" if "text" in review else "raw"]  # one official file says raw
            label = {"0": 0, "1": 1}[review["label"].strip().removesuffix(".0")]
            flags = list(map(int, review["rationale"].split())) if annotated else None
            gold = None if flags is None else flagged_spans(text, flags)
            if text is None:
                raise ValueError("the text is missing")
        name, heldout = f"{path.name}:{reader.line_num}", annotated and count > RECIPE_ROWS
        rows.append(Row(name, text, {aspect: label}, CLASSES[label], gold, heldout))
    return rows


def read_annotations(path: Path, aspect: str = "cleanliness") -> list[Row]:
    with open_text(path) as file:
        rows = read_labelled(file, path, aspect, annotated=True)
    return [replace(row, raw=dict.fromkeys(RATED)) for row in rows]  # its labels are no stars


def _files(aspect: str) -> list[InputFile]:
    return [InputFile(path) for path in (_REVIEWS, _ANNOTATED.get(aspect)) if path]


def _read(folder: Path, settings: PrepareSettings, seed: int) -> Corpus:
    annotated = _ANNOTATED.get(settings.aspect)
    return Corpus(
        train=read_reviews(folder / _REVIEWS, settings.aspect),
        test=read_annotations(folder / annotated, settings.aspect) if annotated else [],
    )


def _read_official(folder: Path, settings: PrepareSettings, seed: int) -> Corpus:
    path, aspect = folder / _ARCHIVE.path, settings.aspect
    stem = f"hotel_{aspect.capitalize()}"
    with open_members(path) as members:
        train, test, dev = (
            # The two .train files share a name, so a row's id has the folder's too.
            read_labelled(
                members.text(f"{part}/{stem}.{kind}"),
                path / f"{part}-{stem}.{kind}",
                aspect,
                part == "target",
            )
            for part, kind in (("oracle", "train"), ("target", "train"), ("oracle", "dev"))
        )
    return Corpus(train, test, dev)


HOTEL_SMALL = Source(
    "TripAdvisor hotel reviews, a sample", RATED, _read, star_polarity, _files, _TERMS, RATED
)
HOTEL = Source(
    "TripAdvisor hotel reviews, the official set",
    ("location", "service", "cleanliness"),
    _read_official,
    binary_polarity,
    lambda aspect: [_ARCHIVE],
    f"The hotel reviews are for research only. Bao, Chang, Yu and Barzilay publish them at {_ARCHIVE.url}",
)
