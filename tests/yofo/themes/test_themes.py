"""Themes: the clauses, their groups, what stands out, and the files."""

import csv
import json
import shutil
from datetime import datetime, timedelta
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
from yofo.themes.boilerplate import without_boilerplate
from yofo.themes.clauses import evidence
from yofo.themes.definitions import as_yaml, read_definitions
from yofo.themes.find import themes_of
from yofo.themes.grouping import are_general, centring, group, means_of
from yofo.themes.reading import Steering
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
        (["2025-01-05", "N/A"], ["2025-01-05", "(blank)"]),
        (["Marine kit 2024", "Model 3 2021"], ["Marine kit 2024", "Model 3 2021"]),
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


@pytest.mark.parametrize(
    "form",
    [
        *(
            "%d/%b/%y %I:%M %p",
            "%d-%b-%y",
            "%d.%m.%y",
            "%m/%Y",
            "%Y年%m月%d日",
            "%y/%m/%d",
            "%m/%d/%Y %H:%M",
        ),
        *("%Y/%m/%d %I:%M:%S %p EST", "Written on %B %d, %Y", "%Y-%m-%dT23:00:00-05:00"),
    ],
)
def test_a_date_is_read_however_it_is_written(form):
    days = [datetime(2025, 1, 1) + timedelta(n) for n in range(0, 180, 2)]
    groups = grouping([day.strftime(form) for day in days], "when")
    assert [groups.names[number] for number in groups.numbers] == [f"{day:%Y-%m}" for day in days]


def test_the_user_settles_an_unclear_reading():
    cells = ["03/04/2025", "05/06/2025"]
    assert grouping(cells, "date", "MDY").names == grouping(cells, "date", "%m/%d/%Y").names
    assert grouping(cells, "date", "dmy").names == ["2025-04-03", "2025-06-05"]
    assert not grouping(cells, "date", "off").is_time
    for given, form in ((cells, "%Y"), (["13/04/2025", "04/13/2025"], None)):
        with pytest.raises(UserError, match="--dates"):
            grouping(given, "date", form)


def with_rows(*rows):
    return Themes(
        Theme("a", "b", "subject", 1, 0, [Quote(row, 0, 0, "", []) for row in one]) for one in rows
    )


def test_a_rise_over_the_last_periods_counts_and_a_fall_is_no_rise():
    days = [f"2025-03-{1 + row // 25:02}" for row in range(400)]
    themes = with_rows([7, 150, *range(301, 400, 7)], [*range(0, 200, 5), 390], range(100, 125))
    split_by(themes, grouping(days, "date"))
    assert [theme.trend for theme in themes] == ["rise", "fall", ""]
    assert "since 2025-03-13" in themes[0].findings[0]
    assert "for 2025-03-05" in themes[2].findings[0]
    assert themes._repr_html_().count("▲") == themes._repr_html_().count("▼") == 1


def test_tiny_periods_raise_no_false_alarm():
    random, groups, alarms = (
        Random(0),
        grouping(["2025-01"] * 3 + ["2025-02"] * 5 + ["2025-03"] * 1000, "m"),
        0,
    )
    for _ in range(100):
        themes = with_rows(*(random.sample(range(1008), 30 + 10 * n) for n in range(12)))
        split_by(themes, groups)
        alarms += any(theme.findings for theme in themes)
    assert alarms <= 2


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
    assert [theme.trend for theme in themes] == ["", "rise", "", "rise"]
    for _ in range(10):
        split_by(themes, grouping(random.sample(months, 3000), "month"))
        assert not any(theme.findings for theme in themes)


@pytest.fixture(scope="module", params=["word", "sentence"])
def run(request, encoder, tmp_path_factory):
    folder, random, rows = tmp_path_factory.mktemp("themes"), Random(0), []
    for number in range(800):
        complaints = [*COMPLAINTS[:3], *COMPLAINTS[3:] * 2 * (number >= 600)]
        said = random.choice(complaints) if number % 2 else "bread was superb"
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
    counts = [one["count"] for one in listed if one["kind"] == "subject"]
    assert counts == sorted(counts, reverse=True)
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


def test_a_file_that_is_edited_in_its_place_is_kept(run, encoder, tmp_path, capsys):
    folder, out = run[0], shutil.copytree(run[0] / "out", tmp_path / "out")
    name = json.loads((out / "themes.json").read_text())[0]["name"]
    edited = (file := out / "themes.yaml").read_text().replace(f"name: {name}\n", "name: Ours\n")
    file.write_text(edited)
    with pytest.raises(UserError, match=r"themes\.yaml would be replaced"):
        themes(folder / "run/model", folder / "a.csv", "bad", None, out, encoder=encoder)
    themes(folder / "run/model", folder / "a.csv", "bad", None, out, encoder=encoder, given=file)
    assert file.read_text() == edited
    assert "name: Ours" in (out / "themes.updated.yaml").read_text()
    assert capsys.readouterr().out.startswith("The largest theme in 800 texts is “")


def test_a_theme_opens_its_quotes_and_text_stays_text(run):
    with opened(run[0] / "out/themes.html") as page:
        theme = page.locator(
            "details.theme", has=page.locator("li:first-child", has_text="terrace")
        )
        assert theme.locator("li").first.is_hidden()
        theme.locator("summary").first.press("Enter")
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
