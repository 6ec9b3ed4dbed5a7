"""Themes: the clauses, their groups, what stands out, and the files."""

import csv
import json
from random import Random

import numpy as np
import pytest

from pipeline.cli.themes import themes
from pipeline.cli.train import train
from tests.helpers.browser import opened
from tests.helpers.tickets import write_csv
from yofo import Quote, Rationalizer, Theme, Themes, UserError
from yofo.report.redaction import without_texts
from yofo.runtime.calibration import unit_length
from yofo.runtime.text.words import words_of
from yofo.themes.clauses import evidence
from yofo.themes.find import themes_of
from yofo.themes.grouping import GENERAL, group
from yofo.themes.trends import grouping, split_by

COMPLAINTS = [
    "soup tasted cold",
    "waiter acted rude",
    "music played loud",
    "=<i>zed</i> terrace felt cramped",
]
FILLERS = [
    "We came on Monday.",
    "My father ordered first.",
    "They open at noon.",
    "We took the bus.",
]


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
    numbers, _ = group(vectors, centres[1:2].astype(np.float32))
    commonest = [np.bincount(numbers[truth == n] + 2).argmax() - 2 for n in range(len(sizes))]
    assert (len({*commonest}), commonest[1]) == (len(sizes), GENERAL)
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


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["2025-01-05", "2025-02-01 10:00", ""], ["2025-01-05", "2025-02-01", "(blank)"]),
        (
            [f"{day}/{month}/2025" for day in range(1, 29) for month in range(3, 8)],
            [f"2025-0{n}" for n in range(3, 8)],
        ),
        (
            [f"2025-0{month}-{day:02}" for day in range(1, 29) for month in range(3, 8)]
            + ["28.03.2025"],
            [f"2025-0{n}" for n in range(3, 8)],
        ),
        (["2025-01", "2025-02"], ["2025-01", "2025-02"]),
        (["north", "south ", "south"], ["south", "north"]),
        (["1.2.10", "1.2.10", "2.0"], ["1.2.10", "2.0"]),
    ],
)
def test_dates_fall_into_periods(cells, names):
    assert grouping(cells, "when").names == names


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        (["03/04/2025", "05/06/2025"], "day or the month"),
        (["2025-01-01", "2025-01-02", "soon"], "'soon' is none"),
        (["46064", "46044"], "numbers such as 46064"),
    ],
)
def test_doubtful_dates_are_refused(cells, said):
    with pytest.raises(UserError, match=said):
        grouping(cells, "date")


def test_growth_is_pointed_out_and_chance_is_not():
    random, months = Random(0), [f"2025-0{1 + row // 500}" for row in range(3000)]
    rows = [
        random.sample(range(3000), 300),
        random.sample(range(2500, 3000), 15),
        range(0, 3000, 7),
    ]
    rows.append([row for row in range(3000) if random.random() < row / 15_000])
    themes = Themes(
        Theme("a", "b", "subject", 0, 0, [Quote(row, 0, 0, "", []) for row in of_theme])
        for of_theme in rows
    )
    split_by(themes, grouping(months, "month"))
    assert [bool(theme.findings) for theme in themes] == [False, True, False, True]
    assert "grown to 3.0% of the texts in 2025-06" in themes[1].findings[0]
    assert "rises over time" in themes[3].findings[0]
    for _ in range(10):
        split_by(themes, grouping(random.sample(months, 3000), "month"))
        assert not any(theme.findings for theme in themes)


@pytest.fixture(scope="module", params=["word", "sentence"])
def run(request, encoder, tmp_path_factory):
    folder, random, rows = tmp_path_factory.mktemp("themes"), Random(0), []
    for number in range(800):
        said = (
            random.choice(COMPLAINTS[: 3 + (number >= 600)]) if number % 2 else "bread was superb"
        )
        parts = random.sample(
            [f"The {said}.", *random.sample(FILLERS, 2), f"Table {number} was ours."], 4
        )
        rows.append(
            (" ".join(parts), "bad" if number % 2 else "good", f"2025-0{1 + number // 200}-15")
        )
    file = write_csv(folder / "a.csv", rows, ("text", "label", "date"))
    changes = ["train.sparsity=0.5"] * (request.param == "sentence")
    train(
        file,
        folder / "run",
        request.param,
        [f"train.encoder={encoder}", "train.k=1", "train.background=off", *changes],
        label=["label"],
    )
    with (
        pytest.MonkeyPatch.context() as patch
    ):  # to a random encoder, any two clauses are much alike
        patch.setattr("yofo.themes.grouping._SAME", 0.9)
        patch.setattr("yofo.themes.grouping._IS_GENERAL", 0.99)
        themes(folder / "run/model", file, "bad", "date", folder / "out", encoder=encoder)
    return folder, rows


def test_the_files_agree_with_each_other_and_with_the_input(run):
    folder, rows = run
    listed = json.loads((folder / "out/themes.json").read_text())
    assert [one["count"] for one in listed] == sorted(
        (one["count"] for one in listed), reverse=True
    )
    for quote in (quote for one in listed for quote in one["quotes"]):
        assert rows[quote["row"] - 2][0][quote["start"] : quote["end"]] == quote["text"]
    (soup,), (terrace,) = (
        [one for one in listed if word in one["quotes"][0]["text"]] for word in ("soup", "terrace")
    )
    assert soup["count"] == pytest.approx(sum("soup" in row[0] for row in rows), rel=0.1)
    assert (bool(soup["findings"]), bool(terrace["findings"])) == (False, True)
    with (folder / "out/rows.csv").open(encoding="utf-8") as file:
        written = list(csv.DictReader(file))
    assert [row["text"] for row in written] == [row[0] for row in rows]
    assert sum(soup["name"] in row["themes"].split(", ") for row in written) == soup["count"]
    with pytest.raises(UserError, match="would be replaced"):
        themes(
            folder / "run/model", folder / "a.csv", output=write_csv(folder / "rows.csv", []).parent
        )


def test_a_theme_opens_its_quotes_and_text_stays_text(run):
    with opened(run[0] / "out/themes.html") as page:
        theme = page.locator("details", has=page.locator("li:first-child", has_text="terrace"))
        assert theme.locator("li").first.is_hidden()
        theme.locator("summary").press("Enter")
        assert "=<i>zed</i>" in theme.locator("li").first.inner_text()
        assert not page.locator("i").count()
        assert "has grown" in page.inner_text("#findings")


def test_the_report_and_a_notebook_show_themes(run, encoder):
    report = (run[0] / "run/report.html").read_text()
    assert "What speaks for bad" in report
    assert "It may be a shortcut" in report
    assert "soup" not in without_texts(report)
    themes = Rationalizer.from_pretrained(run[0] / "run/model").themes(
        [row[0] for row in run[1]], encoder=encoder
    )
    assert {theme.label for theme in themes} == {"bad", "good"}
    assert "<details" in themes._repr_html_()
    with pytest.raises(UserError, match="--encoder"):
        Rationalizer.from_pretrained(run[0] / "run/model").themes(["The soup tasted cold."])
