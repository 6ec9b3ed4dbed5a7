"""Finding errors in the report, in Chromium."""

import csv
import time
from random import Random

import pytest

from pipeline.cli.evaluate import evaluate
from pipeline.cli.train import train
from tests.helpers.browser import opened
from tests.helpers.tickets import tickets, write_csv
from yofo import RationaleClassifier, Rationalizer


@pytest.fixture(scope="module")
def run(encoder, tmp_path_factory):
    """A tenth of the labels are wrong, and the first text has two lines."""
    folder, random = tmp_path_factory.mktemp("report"), Random(0)
    rows = [(text, "fault" if random.random() < 0.1 else label) for text, label in tickets(2500)]
    rows[0] = ("two\nlines of a parcel", "delivery")
    marked = write_csv(
        folder / "marked.csv",
        [("our parcel came", "billing", "parcel")],
        ("text", "label", "rationale"),
    )
    changes = [f"train.encoder={encoder}", "train.k=1", "evaluate.examples=5"]
    train(write_csv(folder / "a.csv", rows), folder / "out", None, changes, marked=marked)
    return folder / "out", rows


def shown_texts(page):
    while (more := page.locator("#examples > button")).count():
        more.press("Enter")
    return page.locator("#examples .predicted .words").all_text_contents()


def test_every_error_of_a_class_is_found_by_keyboard_and_back_keeps_the_filters(run):
    with (run[0] / "errors.csv").open(encoding="utf-8") as file:
        errors = [row for row in csv.DictReader(file) if row["label"] == "fault"]
    assert all(run[1][int(row["row"]) - 2][0] == row["text"] for row in errors)
    with opened(run[0] / "report.html") as page:
        assert "most frequent mistake is to take “fault” for" in page.inner_text("#opening")
        assert all(
            page.locator(link.get_attribute("href")).count() for link in page.locator("nav a").all()
        )
        everything = page.inner_text("#count")
        page.get_by_role("button", name="labelled fault, and predicted otherwise").press("Enter")
        assert sorted(shown_texts(page)) == sorted(row["text"] for row in errors)
        assert len(errors) > 5
        cell = page.get_by_role("button", name="labelled fault, predicted billing")
        cell.press("Enter")
        assert len(shown_texts(page)) == int(cell.inner_text()) < len(errors)
        page.go_back()
        assert (page.input_value("#predicted"), len(shown_texts(page))) == ("", len(errors))
        page.goto("about:blank")
        page.go_back()
        assert (page.input_value("#label"), len(shown_texts(page))) == ("fault", len(errors))
        page.go_back()
        assert page.inner_text("#count") == everything
        assert "Tokens kept per layer" not in page.inner_text("body")


def test_the_slider_shows_what_that_sparsity_marks(run):
    with opened(run[0] / "report.html") as page:
        page.fill("#share", "35")
        assert "--sparsity 0.35" in page.inner_text("#sparsity")
        explained = Rationalizer.from_pretrained(run[0] / "model").explain(
            shown_texts(page), sparsity=0.35
        )
        wanted = [
            one.text[span.start : span.end]
            for one in explained
            for span in one.aspects["label"].spans
        ]
        assert page.locator("#examples mark").all_text_contents() == wanted


def test_suspects_are_from_every_split_with_their_rows_and_are_no_corrections(run):
    with opened(run[0] / "report.html") as page:
        assert "doubt" in page.inner_text("#suspects")
        data = page.evaluate("JSON.parse(document.getElementById('data').textContent)")
    assert all(run[1][one["row"] - 2] == (one["text"], "fault") for one in data["suspects"][:100])
    assert {one["text"] for one in data["suspects"]} & {one["text"] for one in data["entries"]}
    assert "our parcel came" not in {one["text"] for one in data["suspects"]}


def test_a_large_report_opens_quickly_and_names_its_limit(encoder, tmp_path):
    texts = [text for text, _ in tickets(6800)]
    labels = [f"class {n % 150}" for n in range(len(texts))]
    settings = {"k": 0, "max_steps": 2, "spelling": False}
    RationaleClassifier(encoder=encoder, settings=settings).fit(
        texts[:1500], labels[:1500]
    ).save_pretrained(tmp_path / "m")
    evaluate(
        tmp_path / "m",
        write_csv(tmp_path / "a.csv", zip(texts[1500:], labels[1500:], strict=True)),
        tmp_path / "out",
    )
    with opened() as page:
        started = time.perf_counter()
        page.goto((tmp_path / "out/report.html").as_uri())
        assert page.inner_text("#count") == "5000 of 5000 texts"
        assert (
            time.perf_counter() - started < 10
        )  # it takes about one on a machine with a free core
        assert "errors, which are in errors.csv" in page.inner_text("body")
        assert not page.locator("#alternatives").count()


def test_keeping_what_is_shown_follows_the_slider_and_corrections_can_be_listed(run):
    with opened(run[0] / "report.html") as page:
        page.fill("#share", "60")
        third = page.locator("#examples article").nth(2)
        shown, text = (
            third.locator("mark").all_text_contents(),
            third.locator(".words").inner_text(),
        )
        third.get_by_role("button", name="Correct").click()
        third.get_by_role("button", name="Keep as shown").click()
        assert third.locator("[aria-pressed=true]").all_text_contents() == " ".join(shown).split()
        page.locator("#examples > button").click()
        page.evaluate("examples.scrollTop = 400")
        assert page.evaluate("examples.scrollTop") > 0
        page.select_option("#verdict", "wrong")
        assert page.evaluate("examples.scrollTop") == 0
        page.select_option("#verdict", "corrected")
        assert shown_texts(page) == [text]
