"""Themes against people's complaints in course reviews, beside BERTopic, and a planted complaint.

pip install bertopic
YOFO_DATA_DIR=... python -m benchmarks.themes [--model FOLDER] [--hotel]
"""

import argparse
import json
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import pairwise, product
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.in_process import data_file, embeddings
from benchmarks.speed.measure import print_table
from pipeline.process.entry import run_program
from yofo import RationaleClassifier, Rationalizer
from yofo.atomic import scratch_folder
from yofo.run.since import drift_since
from yofo.runtime.text.sentences import sentence_edges
from yofo.runtime.text.words import word_spans
from yofo.themes.definitions import as_yaml
from yofo.themes.trends import grouping, split_by

Review = dict[str, Any]
Part = tuple[int, int, int, object]  # a review's place, a start, an end, and its theme

_CLASS, _MONTHS, _PLANTED_SHARE = "complaint", 4, 0.03
_PLANTED = [
    f"{subject} {fault}."
    for subject, fault in product(
        ("The mobile app", "Their Android app", "On my phone, the app", "The iPad version"),
        (
            "keeps crashing",
            "drains the battery terribly",
            "freezes all the time",
            "is too buggy to use",
            "will not even start",
        ),
    )
]


def scores(reviews: list[Review], parts: list[Part], first: int) -> list[str]:
    """On the reviews from `first` on. A part is a complaint if half of it, or half of one, is in the other."""
    parts = [part for part in parts if part[0] >= first]
    recalled, pairs, hits = set(), [], 0
    for row, start, end, theme in parts:
        overlaps = [
            (number, one["category"])
            for number, one in enumerate(reviews[row]["complaints"])
            if 2 * (min(end, one["end"]) - max(start, one["start"]))
            >= min(end - start, one["end"] - one["start"])
        ]
        recalled |= {(row, number) for number, _ in overlaps}
        pairs += [(category, str(theme)) for _, category in overlaps]
        hits += bool(overlaps)
    complaints = sum(len(review["complaints"]) for review in reviews[first:])
    information = adjusted_mutual_info_score(*zip(*pairs, strict=True))
    return [
        f"{hits / len(parts):.1%}",
        f"{len(recalled) / complaints:.1%}",
        f"{information:.2f}",
        str(len({p[3] for p in parts})),
    ]


def by_bertopic(reviews: list[Review], by_sentence: bool) -> list[Part]:
    """With its defaults, on the reviews that are labelled as complaining."""
    from bertopic import BERTopic
    from umap import UMAP

    def places() -> Iterator[tuple[int, int, int]]:
        for row, text in ((n, r["text"]) for n, r in enumerate(reviews) if r["label"] == _CLASS):
            words = word_spans(text).tolist()
            for first, stop in pairwise(
                sentence_edges(text, 60) if by_sentence else [0, len(words)]
            ):
                yield row, words[first][0], words[stop - 1][1]

    texts = [reviews[row]["text"][start:end] for row, start, end in places()]
    seeded = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=0)
    vectors = embeddings(texts)
    topics, _ = BERTopic(language=None, umap_model=seeded).fit_transform(texts, vectors)
    return [(*place, topic) for place, topic in zip(places(), topics, strict=True)]


def planted(model: Rationalizer, reviews: list[Review]) -> None:
    """The dates are drawn at random, and the texts that get the complaint are labelled as complaining."""
    random, texts, labels = Random(0), *([r[key] for r in reviews] for key in ("text", "label"))
    dates = [f"2025-{random.randint(1, _MONTHS):02}-{random.randint(1, 28):02}" for _ in texts]
    last = [row for row, date in enumerate(dates) if int(date[5:7]) == _MONTHS]
    rows = random.sample(last, round(_PLANTED_SHARE * len(last)))
    for row, complaint in zip(rows, random.sample(_PLANTED, len(rows)), strict=True):
        texts[row], labels[row] = f"{texts[row]} {complaint}", _CLASS
    themes = model.themes(texts, _CLASS, labels=labels, by=[date[:7] for date in dates])
    theme = max(themes, key=lambda one: len({*one.rows} & {*rows}))
    hits = len({*theme.rows} & {*rows})
    print(
        f"Planted in {len(rows)} texts. {theme.name!r} has {theme.count}, {hits} of them planted."
    )
    print(*(f"{one.name}: {finding}" for one in themes for finding in one.findings), sep="\n")
    alarms = 0
    for _ in range(100):
        split_by(themes, grouping([date[:7] for date in random.sample(dates, len(dates))], "date"))
        alarms += any(one.findings for one in themes)
    print(f"With shuffled dates, something is pointed out in {alarms} of 100 shuffles.")


def next_month() -> None:
    """The second half of the hotel reviews by the first one's themes, with an invented complaint and other texts."""
    rows = (
        pd.read_csv(data_file("hotel/tripadvisor.csv.gz"))
        .query("overall != 3")
        .dropna(subset="overall")
    )
    rows["label"] = np.where(rows.overall < 3, _CLASS, "praise")
    learnt = rows.groupby("label").sample(750, random_state=0)
    model = RationaleClassifier("word", effort="fast").fit(learnt.text, learnt.label).rationalizer_
    first, second = (
        (half := rows.drop(learnt.index))[: len(half) // 2],
        half[len(half) // 2 :].copy(),
    )
    quiet, stirred = second.text[:2000], second.text[:2000].copy()
    stirred[:100] = (
        pd.read_csv(data_file("suite/sexism/train.csv")).text.sample(100, random_state=0).to_numpy()
    )
    for name, texts in (("the other half", quiet), ("with 5% off topic", stirred)):
        print(name, drift_since(model, [*texts], [*first.text[:2000]]).sentences())
    changed = second.sample(frac=_PLANTED_SHARE, random_state=0).index
    second.loc[changed, "text"] += [
        f" {one}" for one in Random(0).choices(_PLANTED, k=len(changed))
    ]
    second.loc[changed, "label"] = _CLASS
    before = model.themes(first.text, _CLASS, labels=first.label)
    with scratch_folder() as folder:
        (folder / "themes.yaml").write_text(
            as_yaml([part for one in before for part in one.definitions])
        )
        after = model.themes(
            second.text, _CLASS, labels=second.label, themes=folder / "themes.yaml"
        )
    shares = {one.name: one.share for one in after}
    print_table(
        ["theme", "first half", "second half"],
        [[one.name, f"{one.share:.2%}", f"{shares[one.name]:.2%}"] for one in before[:10]],
    )
    print(
        f"Planted in {len(changed)} texts. New: {[(one.name, one.count) for one in after if one.is_new]}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="one that is trained on these reviews already")
    parser.add_argument(
        "--hotel", action="store_true", help="count one half by the other's themes instead"
    )
    if parser.parse_args().hotel:
        next_month()
        return
    lines = data_file("suite/courses/reviews.jsonl").read_text(encoding="utf-8").splitlines()
    reviews, folder = list(map(json.loads, lines)), parser.parse_args().model
    texts, labels = ([review[key] for review in reviews] for key in ("text", "label"))
    model = (
        Rationalizer.from_pretrained(folder)
        if folder
        else RationaleClassifier("word").fit(texts, labels).rationalizer_
    )
    systems: dict[str, list[Part]] = {
        name: [
            (c.row, c.start, c.end, one.name)
            for one in model.themes(texts, _CLASS, labels=given, themes=file)
            for c in one.clauses
        ]
        for name, given, file in (
            ("themes, with the file's labels", labels, None),
            ("themes, with no labels", None, None),
            ("by the six categories", labels, Path(__file__).with_name("course_themes.yaml")),
        )
    }
    if find_spec("bertopic"):
        systems["BERTopic on the complaining reviews"] = by_bertopic(reviews, False)
        systems["BERTopic on their sentences"] = by_bertopic(reviews, True)
    for title, first in (("all reviews", 0), ("without the first fifth", len(reviews) // 5)):
        header = [
            title,
            "are complaints",
            "complaints found",
            "adjusted mutual information",
            "themes",
        ]
        print_table(
            header, [[name, *scores(reviews, parts, first)] for name, parts in systems.items()]
        )
    planted(model, reviews)


if __name__ == "__main__":
    run_program(main)
