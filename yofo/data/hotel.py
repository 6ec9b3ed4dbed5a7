"""TripAdvisor reviews (Wang, Lu and Zhai 2010), with rationales by Bao, Chang, Yu and Barzilay 2018."""

import csv
from pathlib import Path

import numpy as np

from yofo.data.corpus import CLASSES, Corpus, InputFile, Row, Source, open_text, parsing, polarity
from yofo.settings import PrepareSettings
from yofo.text.words import flags_to_spans

RATED = ("overall", "value", "rooms", "location", "cleanliness", "service")
RECIPE_ROWS = 50  # the annotated rows on which recipes may be chosen

_REVIEWS = "hotel/tripadvisor.csv.gz"
_ANNOTATED = {"cleanliness": "hotel/hotel_Cleanliness.annotated.tsv"}
_TERMS = (
    f"The hotel reviews are for research only. {_REVIEWS} is a sample of the TripAdvisor corpus "
    f"of Wang, Lu and Zhai (2010), with the columns text, {', '.join(RATED)}. The annotated file is "
    "data/target/hotel_Cleanliness.train in https://people.csail.mit.edu/yujia/files/r2a/data.zip"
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
                label = polarity(raw[aspect], negative_up_to=2, positive_from=4)
                rows.append(Row(f"{path.name}:{reader.line_num}", review["text"], raw, label))
    return rows


def read_annotations(path: Path) -> list[Row]:
    rows = []
    with open_text(path) as file:
        reader = csv.DictReader(file, delimiter="\t")
        for count, review in enumerate(reader, start=1):
            with parsing(path, reader.line_num, "a label, a text and a 0 or 1 for each word"):
                text, label = review["text"], CLASSES[int(review["label"])]
                flags = np.array([int(flag) for flag in review["rationale"].split()], dtype=bool)
                # Some published rows end in surplus zeros.
                if len(flags) < len(text.split()) or flags[len(text.split()) :].any():
                    raise ValueError(f"{len(flags)} flags for {len(text.split())} words")
            gold = flags_to_spans(text, flags)
            name = f"{path.name}:{reader.line_num}"
            rows.append(Row(name, text, dict.fromkeys(RATED), label, gold, count > RECIPE_ROWS))
    return rows


def _files(aspect: str) -> list[InputFile]:
    return [InputFile(path) for path in (_REVIEWS, _ANNOTATED.get(aspect)) if path]


def _read(folder: Path, settings: PrepareSettings, seed: int) -> Corpus:
    annotated = _ANNOTATED.get(settings.aspect)
    return Corpus(
        train=read_reviews(folder / _REVIEWS, settings.aspect),
        test=read_annotations(folder / annotated) if annotated else [],
    )


HOTEL_SMALL = Source("TripAdvisor hotel reviews, a sample", RATED, _read, _files, _TERMS)
