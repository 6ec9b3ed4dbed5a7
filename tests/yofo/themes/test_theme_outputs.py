"""What `yofo themes` writes for a trained model."""

import csv
import json
import shutil
from random import Random

import pytest

from pipeline.cli.themes import themes
from pipeline.cli.train import train
from tests.helpers.browser import opened
from tests.helpers.tickets import write_csv
from yofo import Rationalizer, UserError
from yofo.report.redaction import without_texts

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
