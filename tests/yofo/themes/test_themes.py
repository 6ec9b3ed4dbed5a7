"""Themes: the clauses, their groups and names, and counting by a file."""

from random import Random

import numpy as np
import pytest

from yofo import UserError
from yofo.runtime.calibration import unit_length
from yofo.runtime.text.words import words_of
from yofo.themes.boilerplate import without_boilerplate
from yofo.themes.clauses import evidence
from yofo.themes.definitions import as_yaml, read_definitions
from yofo.themes.find import themes_of
from yofo.themes.grouping import are_general, centring, group, means_of
from yofo.themes.reading import Steering


def clauses(text, strong, has_class=True):
    votes = np.array([strong.get(word, 0.0) for word in words_of(text)])
    return [clause.quote.text for clause in evidence(0, text, votes, has_class)]


def test_clauses_have_the_evidence_and_its_subject():
    text = "The view was fine but the bed was hard. We had soup. It was cold. Then we left."
    assert clauses(text, {"hard.": 1, "cold.": 0.8, "left.": 0.1}) == [
        "but the bed was hard.",
        "We had soup. It was cold.",
    ]
    assert clauses(text, {"fine": -2, "hard.": 1, "cold.": 0.8}, False) == ["but the bed was hard."]
    assert clauses(text, {"fine": -2, "hard.": 0.1}, False) == []
    assert clauses("价格实惠,物流太慢,包装不错", {"太慢": 1, "慢": 1}) == ["物流太慢,"]


@pytest.mark.parametrize("sizes", [[60, 50, 40, 30, 8], [900, 700, 400, 300, 200, 20]])
def test_the_number_of_groups_fits_the_data(sizes):
    random = np.random.default_rng(0)
    centres, truth = (
        unit_length(random.normal(size=(len(sizes), 96))),
        np.arange(len(sizes)).repeat(sizes),
    )
    vectors = unit_length(centres[truth] + random.normal(0, 0.08, (len(truth), 96))).astype(
        np.float32
    )
    centred = centring(vectors)
    numbers, _ = group(centred(vectors))
    commonest = [np.bincount(numbers[truth == n] + 2).argmax() - 2 for n in range(len(sizes))]
    assert len({*commonest}) == len(sizes)
    general = are_general(unit_length(means_of(centred(vectors), numbers)), centred(centres[1:2]))
    assert np.flatnonzero(general).tolist() == [commonest[1]]
    assert len({*group(centred(vectors), 3).numbers} - {-1}) == 3
    assert np.mean(numbers == np.array(commonest)[truth]) > 0.9


def test_blame_of_the_product_and_groups_with_no_common_word_come_last():
    def embed(texts, strengths=()):
        topics = ("inn", "room", "zq", "")
        return np.eye(8, dtype=np.float32)[
            [[t in text for t in topics].index(True) for text in texts]
        ]

    said = ["awful inn"] * 30 + ["tiny room"] * 40 + [f"zq{n}x" for n in range(50)]
    planted = [
        one for row, t in enumerate(said) for one in evidence(row, t, np.ones(len(t.split())), True)
    ]
    # The evidence names rooms most often, and the whole texts name the inn.
    grouped = themes_of({"bad": planted}, [f"Our inn. {text}" for text in said], embed)
    assert [(one.kind, one.count) for one in grouped] == [
        ("subject", 40),
        ("general", 30),
        ("other", 50),
    ]


def test_no_stop_word_of_the_texts_language_names_a_theme():
    def embed(texts, strengths=()):
        return np.eye(8, dtype=np.float32)[[int("desayuno" in text) for text in texts]]

    said = [f"nos dijeron que para nosotros el desayuno estaba zq{n}x" for n in range(40)]
    said += [f"es un hotel muy malo zq{n}x" for n in range(60)]
    planted = [
        one for row, t in enumerate(said) for one in evidence(row, t, np.ones(len(t.split())), True)
    ]
    assert themes_of({"malo": planted}, said, embed)[0].name == "desayuno"


def test_a_forms_lines_and_a_signature_are_blanked_and_a_common_complaint_is_not():
    said = [f"The lamp came {n} days late." for n in range(8)] + ["Too slow."] * 8
    texts = [
        f"### What went wrong?\n\nDetails: {text}\n- [x] I agree\nSent from my phone"
        for text in said[:8]
    ]
    texts += [*said[8:], *(f"Order {n}.\nToo slow." for n in range(8))]
    cleaned = without_boilerplate(texts)
    assert [text.strip() for text in cleaned[:8]] == said[:8]
    assert cleaned[8:] == texts[8:]
    assert [*map(len, cleaned)] == [*map(len, texts)]


def test_a_quote_marks_its_telling_words():
    text = "We found the bed not good, etc., and left"
    (clause,) = evidence(0, text, np.array([1, 0, 0, 0, 0.1, 0.6, 0.9, 0, 0]), True)
    assert [text[start:end] for start, end in clause.quote.spans] == ["not good"]


def by_words(texts, strengths=()):
    """Each word has a direction of its own."""
    seeds = ([[*word.strip(".").encode()] for word in text.lower().split()] for text in texts)
    vectors = [
        sum(np.random.default_rng(word).normal(size=64) for word in words) for words in seeds
    ]
    return unit_length(np.array(vectors, np.float32))


def grouped_by(said, *steering):
    clauses = [
        one for row, t in enumerate(said) for one in evidence(row, t, np.ones(len(t.split())), True)
    ]
    return themes_of({"bad": clauses}, said, by_words, Steering(*steering))


def month(*subjects, seed=0):
    random = Random(seed)
    return [
        f"Acme {text} zq{random.randrange(999)}x" for text, count in subjects for _ in range(count)
    ]


FEES, APP, PARCELS = "extra charge on recharge", "app crashes", "parcel lost"


def test_a_file_of_themes_counts_next_month_and_what_fits_none_is_new(tmp_path):
    first = grouped_by(month((FEES, 60), (APP, 40)))
    assert [(one.name, one.count) for one in first] == [(FEES, 60), (APP, 40)]
    written = as_yaml([part for one in first for part in one.definitions])
    (file := tmp_path / "themes.yaml").write_text(written.replace(f"name: {FEES}", "name: no"))
    later = grouped_by(
        month((FEES, 30), (APP, 50), (PARCELS, 12), seed=1), read_definitions(file, ["bad"])
    )
    assert [(one.name, one.count, one.is_new) for one in later] == [
        (APP, 50, False),
        ("no", 30, False),
        (PARCELS, 12, True),
    ]
    assert "What is new: “parcel lost” in 12 texts." in later.opening()


def test_themes_with_one_name_are_one_and_a_name_is_enough(tmp_path):
    (file := tmp_path / "a.yaml").write_text(
        f"- name: money\n  description: {FEES}\n- name: Money\n  examples: {PARCELS}\n- {APP}\n- rude staff\n"
    )
    themes = grouped_by(
        month((FEES, 60), (APP, 40), (PARCELS, 20)), read_definitions(file, ["bad"])
    )
    counts = {one.name: one.count for one in themes}
    assert counts == pytest.approx({"money": 80, APP: 40, "rude staff": 0}, abs=1)


def test_an_ignored_word_names_no_theme():
    themes = grouped_by(month((FEES, 60), (APP, 40)), (), None, ["recharge"])
    assert themes[0].name == "extra charge"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("- name: a: b", "not valid YAML near line 1"),
        ("themes:", "lists no theme"),
        ("- name: a\n  exmaples: [b]", "its 'exmaples'"),
        ("- name: a\n  class: bda", "the class 'bda'"),
        ("format_version: 2\nthemes: [a]", "Upgrade YOFO"),
    ],
)
def test_a_faulty_file_of_themes_is_refused(tmp_path, content, message):
    (file := tmp_path / "a.yaml").write_text(content)
    with pytest.raises(UserError, match=message):
        read_definitions(file, ["bad"])


def test_a_tight_theme_takes_in_no_clause_that_only_shares_a_word_with_it():
    strays = [(f"app {' '.join(f'w{n}x{place}' for place in range(7))}", 1) for n in range(60)]
    first = grouped_by(month((FEES, 60), (APP, 40)))
    given = [part for one in first for part in one.definitions]
    later = grouped_by(month((FEES, 60), (APP, 6), *strays, seed=1), given)
    assert {one.name: one.count for one in later}[APP] == 6
