"""Correcting labels and highlights in the report, in Chromium."""

import json

import pytest

from pipeline.cli.evaluate import evaluate
from tests.helpers.browser import opened
from tests.helpers.tickets import tickets, write_csv
from yofo import RationaleClassifier

ROWS = [("the parcel was late", "delivery"), ("he was charged twice", "billing")]


@pytest.fixture(scope="module")
def model(encoder, tmp_path_factory):
    classifier = RationaleClassifier(encoder=encoder, settings={"k": 0})
    classifier.fit(*zip(*tickets(200), strict=True))
    classifier.save_pretrained(folder := tmp_path_factory.mktemp("model"))
    return folder


@pytest.fixture
def report(model, tmp_path):
    def write(rows=ROWS):
        evaluate(model, write_csv(tmp_path / "new.csv", rows), tmp_path / "out")
        return tmp_path / "out/report.html"

    return write


def editor(page, text, place=0):
    article = page.locator("#examples article", has_text=text).nth(place)
    article.get_by_text("Correct", exact=True).click()
    return article.locator(".editor")


def mark(editor, word):
    editor.get_by_text("Clear words").click()
    editor.get_by_role("button", name=word).click()


def saved(page):
    with page.expect_download() as saving:
        page.get_by_text("Save corrections").click()
    return list(map(json.loads, saving.value.path().read_text().splitlines()))


def test_two_tabs_share_their_corrections(report):
    with opened(report()) as first:
        second = first.context.new_page()
        second.goto(first.url)
        mark(editor(first, "parcel"), "late")
        mark(editor(second, "charged"), "twice")
        first.get_by_text("2 corrections").wait_for(timeout=10_000)
        assert saved(first) == saved(second)
        assert saved(first) == [
            {"text": ROWS[0][0], "label": "delivery", "rationale": [[15, 19]]},
            {"text": ROWS[1][0], "label": "billing", "rationale": [[15, 20]]},
        ]
        editor(second, "parcel").get_by_text("Discard").click()
        first.get_by_text("1 correction").wait_for()
        assert first.locator(".word[aria-pressed=true]").all_inner_texts() == ["twice"]


def test_an_earlier_reports_corrections_are_shown_until_they_are_discarded(report):
    with opened(report([("😀 <i>parcel</i> lost", "delivery"), ROWS[1]])) as page:
        mark(editor(page, "parcel"), "lost")
        report()
        page.reload()
        assert "😀 <i>parcel</i> lost" in page.locator("body").inner_text()
        assert page.locator("#earlier mark").all_inner_texts() == ["lost"]
        mark(editor(page, "charged"), "twice")
        assert [row["rationale"] for row in saved(page)] == [[[16, 20]], [[15, 20]]]
        page.locator("#earlier").get_by_role("button", name="Discard").click()
        assert [row["text"] for row in saved(page)] == [ROWS[1][0]]
        assert page.locator("#earlier").is_hidden()


def test_corrections_that_are_stored_under_their_text_alone_are_kept(report):
    row = {"text": ROWS[0][0], "label": "fault", "rationale": [[4, 10]]}
    with opened(report()) as page:
        store = "json => localStorage.setItem(`yofo corrections: ${location.pathname}`, json)"
        page.evaluate(store, json.dumps([[row["text"], row]]))
        page.reload()
        assert page.locator("#earlier mark").all_inner_texts() == ["parcel"]
        assert saved(page) == [row]


def test_words_are_saved_only_if_they_were_marked_or_accepted_for_that_label(report):
    with opened(report()) as page:
        late = editor(page, "parcel")
        models = late.locator("[aria-pressed=true]").all_inner_texts()

        def words_under(label=None):
            if label:
                late.locator("select").select_option(label)
            (row,) = saved(page)
            assert row["label"] == late.locator("select").input_value()
            words = row["rationale"] and [row["text"][a:b] for a, b in row["rationale"]]
            words = words and " ".join(words).split()
            assert late.locator("[aria-pressed=true]").all_inner_texts() == (words or [])
            return words

        assert "parcel" in models
        assert words_under("fault") is None
        page.reload()
        assert late.locator(".suggested").all_inner_texts() == models
        late.get_by_role("button", name="Keep as shown").click()
        assert words_under() == models
        assert words_under("billing") is None
        late.get_by_role("button", name="late").press("Enter")
        assert words_under("fault") == ["late"]


def test_two_rows_with_one_text_are_corrected_apart(report):
    with opened(report([ROWS[0], *ROWS])) as page:
        mark(editor(page, "parcel", 0), "the")
        mark(editor(page, "parcel", 1), "late")
        page.reload()
        assert page.locator(".word[aria-pressed=true]").all_inner_texts() == ["the", "late"]
        assert [row["rationale"] for row in saved(page)] == [[[0, 3]], [[15, 19]]]


def test_a_page_without_storage_still_saves(report):
    with opened() as page:
        page.set_content(report().read_text(encoding="utf-8"))
        mark(editor(page, "parcel"), "late")
        mark(editor(page, "charged"), "twice")
        assert "2 corrections, which this view cannot keep" in page.inner_text("#corrected")
        assert len(saved(page)) == 2


def test_a_range_of_words_outlasts_a_change_to_a_set_of_labels(encoder, tmp_path):
    texts, labels = zip(*tickets(200, several=True), strict=True)
    classifier = RationaleClassifier(encoder=encoder, settings={"k": 0})
    classifier.fit(texts, [label.split(",") for label in labels]).save_pretrained(tmp_path / "m")
    evaluate(tmp_path / "m", write_csv(tmp_path / "new.csv", ROWS), tmp_path / "out")
    with opened(tmp_path / "out/report.html") as page:
        mark(late := editor(page, "parcel"), "parcel")
        late.get_by_role("button", name="late").click(modifiers=["Shift"])
        late.locator("select").select_option(["billing", "fault"])
        page.reload()
        assert saved(page) == [
            {"text": ROWS[0][0], "label": ["billing", "fault"], "rationale": [[4, 19]]}
        ]
