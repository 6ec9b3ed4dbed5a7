import gzip
import json
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.helpers.tiny import ASPECT
from yofo import UserError
from yofo.data import tables
from yofo.data.benchmarks import beer, hotel
from yofo.data.benchmarks.demo import generate
from yofo.data.corpus import Corpus, Row, class_counts
from yofo.data.correlation import correlation_matrix
from yofo.data.sources import SOURCES
from yofo.data.splits import make_splits
from yofo.evaluation.baselines import baseline_scores
from yofo.evaluation.metrics import overlap_counts, word_scores
from yofo.runtime.text.sentences import first_sentence
from yofo.runtime.text.words import spans_to_flags
from yofo.settings import PrepareSettings


def row(text, label="positive", gold=None):
    return Row(text, text, {"service": 5.0}, label, gold)


def rows_of(positive, negative):
    return [row(f"p {n}") for n in range(positive)] + [
        row(f"n {n}", "negative") for n in range(negative)
    ]


def gold_flags(rows):
    return [spans_to_flags(r.text, r.gold) for r in rows]


def test_every_row_is_in_a_split_or_counted_with_its_reason():
    extra = [row("P  1!"), row(" "), row("Don't go."), row("not scored"), row("so-so", None)]
    test = [
        row("do n't go .", gold=[(0, 2)]),
        row("not scored", None, [(0, 3)]),
        row("bare", gold=[]),
    ]
    splits, summary = make_splits(
        Corpus(rows_of(30, 10) + extra, test), PrepareSettings(dev_share=0.2), 0
    )
    assert summary["left_out"] == {
        "test: neutral or blank rating": 1,
        "test: no gold rationale": 1,
        "empty text": 1,
        "also in the test set": 2,
        "duplicate": 1,
        "neutral or blank rating": 1,
        "balancing": 20,
    }
    assert [list(class_counts(rows).values()) for rows in splits.values()] == [
        [8, 8],
        [2, 2],
        [0, 1],
    ]
    assert summary["rows_read"] == sum(summary["left_out"].values()) + sum(
        map(len, splits.values())
    )
    assert not {r.text for r in splits["train"]} & {r.text for r in splits["dev"]}


def test_a_given_dev_file_is_dev_and_its_texts_leave_train():
    dev = [replace(r, id=f"dev {r.id}") for r in rows_of(2, 2)]
    splits, _ = make_splits(Corpus(rows_of(9, 5), [], dev), PrepareSettings(balance=False), 0)
    assert {r.id for r in splits["dev"]} == {r.id for r in dev}
    assert class_counts(splits["train"]) == {"negative": 3, "positive": 7}


def test_splits_follow_the_seed_and_max_rows():
    def train(seed):
        return make_splits(Corpus(rows_of(50, 50), []), PrepareSettings(max_rows=20), seed)[0][
            "train"
        ]

    assert train(0) == train(0) != train(1)
    assert class_counts(train(0)) == {"negative": 10, "positive": 10}


def test_a_single_class_is_refused():
    with pytest.raises(UserError, match=r"two classes.*0 negative, 9 positive"):
        make_splits(Corpus(rows_of(9, 0), []), PrepareSettings(), 0)


def test_the_demo_is_seeded_and_its_knob_sets_the_correlation():
    assert generate(5, "food", 0.3, "a") == generate(5, "food", 0.3, "a")
    assert generate(1, "food", 0.3, "a")[0].text != generate(1, "food", 0.3, "b")[0].text
    for knob in (0, 0.4, 0.9):
        measured = correlation_matrix(generate(3000, "food", knob, "a"))["food"]["service"]
        assert measured == pytest.approx(knob, abs=0.08)


def test_no_keyword_list_solves_the_demo():
    rows = [r for r in generate(3000, "service", 0.3, "a") if r.label]
    words = [[word.strip(".,!") for word in r.text.lower().split()] for r in rows]
    gold = gold_flags(rows)
    seen = Counter(word for text in words for word in text)
    in_gold = Counter(
        w for text, marks in zip(words, gold, strict=True) for w in np.array(text)[marks]
    )
    # The best lists there are, drawn from the gold rationales themselves.
    for cut in np.arange(0.1, 1, 0.05):
        listed = [np.array([in_gold[w] / seen[w] > cut for w in text]) for text in words]
        assert word_scores(overlap_counts(listed, gold))["f1"] < 0.6
    positive = Counter(
        w for text, r in zip(words, rows, strict=True) if r.label == "positive" for w in text
    )
    leaning = [
        sum(math.log((positive[w] + 1) / (seen[w] - positive[w] + 1)) for w in text)
        for text in words
    ]
    assert (
        np.mean([(x > 0) == (r.label == "positive") for x, r in zip(leaning, rows, strict=True)])
        < 0.8
    )


def test_correlating_reaches_its_target_and_keeps_both_classes():
    settings = PrepareSettings(correlate=True, target_correlation=0.6)
    splits, summary = make_splits(Corpus(generate(2000, "service", 0.3, "a"), []), settings, 0)
    after = summary["correlation"]["after"]["service"]
    assert (after["food"] + after["atmosphere"]) / 2 == pytest.approx(0.6, abs=0.01)
    assert min(class_counts(splits["train"]).values()) > 250
    assert summary["rows_read"] == sum(summary["left_out"].values()) + sum(
        map(len, splits.values())
    )


def test_the_correlated_beer_source_has_one_pair_of_files_for_every_aspect():
    for aspect in ("appearance", "palate"):
        _, *reviews = (file.path for file in SOURCES["beer-correlated"].files(aspect))
        assert reviews == [f"beer/reviews.260k.{part}.txt.gz" for part in ("train", "heldout")]


def test_decorrelating_reaches_its_target_or_says_why_not():
    settings = PrepareSettings(decorrelate=True, target_correlation=0.2)
    _, summary = make_splits(Corpus(generate(2000, "service", 0.7, "a"), []), settings, 0)
    before, after = (summary["correlation"][when]["service"] for when in ("before", "after"))
    assert before["food"] > 0.6
    assert (after["food"] + after["atmosphere"]) / 2 == pytest.approx(0.2, abs=0.01)
    with pytest.raises(UserError, match="target_correlation"):
        make_splits(Corpus(generate(200, "service", 1.0, "a"), []), settings, 0)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Pours 4.5 cm . smells ok", "Pours 4.5 cm ."),
        (" Wow! Yes", "Wow!"),
        ("a\nb.", "a"),
        ("no stop", "no stop"),
    ],
)
def test_first_sentence(text, first):
    assert first_sentence(text) == first


def test_the_full_beer_source_takes_dev_from_its_own_file_and_reads_no_user_names(tmp_path):
    (tmp_path / "beer").mkdir()
    review = {
        "x": ["nice", "head", "pine", "nose"],
        "y": [1, 0.4, 1, 1, 1],
        "1": [[2, 4]],
        "raw": "someone",
    }
    (tmp_path / "beer/annotations.json").write_text(json.dumps(review))
    for part, lines in (
        ("train", "1 0.6 1 1 1\tgood\n\n1 0.5 1 1 1\tflat\n"),
        ("heldout", "1 0 1 1 1\tbad\n"),
    ):
        (tmp_path / f"beer/reviews.aspect1.{part}.txt.gz").write_bytes(
            gzip.compress(lines.encode())
        )
    corpus = SOURCES["beer"].read(tmp_path, PrepareSettings(aspect="aroma"), 0)
    assert [[r.label for r in rows] for rows in (corpus.train, corpus.dev)] == [
        ["positive", None],
        ["negative"],
    ]
    assert corpus.test[0].gold == [(10, 19)]
    assert "someone" not in repr(corpus)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(b"1 1 1 1 1\tfine\n1 1\tshort\n"), "Line 2 of"),
        (gzip.compress(b"5 5 5 5 5\tstars\n"), "outside 0 to 1"),
        (gzip.compress(b"1 1 1 1 1\tfine\n" * 99)[:-9], "intact copy"),
        (b"<html>", "intact copy"),
    ],
    ids=["few ratings", "other scale", "cut short", "not gzip"],
)
def test_a_damaged_review_file_is_named(tmp_path, content, message):
    (tmp_path / "reviews.gz").write_bytes(content)
    with pytest.raises(UserError, match=message):
        beer.read_reviews(tmp_path / "reviews.gz", "aroma")


def test_a_table_keeps_blanks_and_refuses_a_newer_format(tmp_path, monkeypatch):
    path, schema = tmp_path / "a [1].parquet", tables.prepared_schema(["service", "food"])
    written = Row("1", "né 好 x", {"service": 5.0, "food": None}, "positive", [(3, 4)])
    tables.write_table(path, [[tables.prepared_record(written, True)]], schema, ASPECT)
    table = tables.read_table(path)
    assert pq.read_schema(path).equals(schema)
    assert (table.aspect, table.column("raw")) == (ASPECT, [written.raw])
    assert table.word_flags("gold")[0].tolist() == [False, True, False]
    monkeypatch.setattr(tables, "TABLE_FORMAT", 0)
    with pytest.raises(UserError, match="Upgrade"):
        tables.read_table(path)


@pytest.mark.parametrize(
    ("aspect", "heldout", "annotated", "marked", "first_words"),
    [
        ("appearance", (2103, 6628), (13, 923), 18.4, 58.3),
        ("aroma", (2218, 6579), (29, 848), 15.5, 8.0),
        ("palate", (2000, 6740), (20, 785), 12.5, 0.4),
    ],
)
def test_the_beer_reader_reproduces_the_known_counts(
    data_dir, aspect, heldout, annotated, marked, first_words
):
    settings = PrepareSettings(aspect=aspect)
    corpus = beer.BEER_SMALL.read(data_dir, settings, 0)
    test = make_splits(corpus, settings, 0)[0]["test"]
    assert tuple(class_counts(corpus.train).values()) == heldout
    assert tuple(class_counts(test).values()) == annotated
    assert 100 * np.concatenate(gold_flags(test)).mean() == pytest.approx(marked, abs=0.05)
    f1 = baseline_scores(gold_flags(test), 0.185, 0)["first_words"]["f1"]
    assert 100 * f1 == pytest.approx(first_words, abs=0.05)
    assert [r.heldout for r in corpus.test] == [False] * 200 + [True] * 794


def test_decorrelating_the_hotel_reviews(data_dir):
    settings = PrepareSettings(aspect="cleanliness", decorrelate=True)
    splits, summary = make_splits(hotel.HOTEL_SMALL.read(data_dir, settings, 0), settings, 0)
    correlation = summary["correlation"]
    assert correlation["before"]["cleanliness"]["service"] == pytest.approx(0.71, abs=0.005)
    assert correlation["after"]["cleanliness"]["service"] <= 0.35
    assert 2500 < correlation["rows_after"] < 3500
    assert len(splits["test"]) == 195
