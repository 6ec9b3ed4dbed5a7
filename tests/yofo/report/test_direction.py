"""Right-to-left text and its direction marks, by where Chromium draws each word."""

import pytest

from pipeline.cli.evaluate import evaluate
from pipeline.cli.explain import explain
from tests.helpers.browser import opened
from tests.helpers.tickets import tickets, write_csv
from yofo import AspectExplanation, Explanation, RationaleClassifier, ScoredSpan
from yofo.report.phrases import frequent_phrases
from yofo.report.writers import for_terminal
from yofo.runtime.explanation import LabelExplanation

PHONE = "اتصل على \u202a+966 50 123 4567\u202c الآن parcel"
GROUPS = ["966", "50", "123", "4567"]
# Each would turn the rest of its line around, the last two even from within <bdi>.
UNBALANCED = ["\u202eqz", "\u2069\u2069\u202eqz", "\u2067\u2067qz"]
_LEFT_EDGES = """(element, words) => words.map((word) => {
  const nodes = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = new Range();
  while (nodes.nextNode()) {
    const at = nodes.currentNode.data.indexOf(word);
    if (at < 0) continue;
    range.setStart(nodes.currentNode, at);
    range.setEnd(nodes.currentNode, at + word.length);
    return range.getBoundingClientRect().left;
  }
})"""


def left_to_right(element, words):
    edges = element.evaluate(_LEFT_EDGES, words)
    assert None not in edges
    return [word for _, word in sorted(zip(edges, words, strict=True))]


@pytest.fixture(scope="module")
def page():
    with opened() as page:
        yield page


@pytest.fixture(scope="module", params=["شكوى", UNBALANCED[1]])
def folder(request, encoder, tmp_path_factory):
    """A model with such a name for a class, and a file with the phone number."""
    folder = tmp_path_factory.mktemp("direction")
    rows = [(text, label.replace("delivery", request.param)) for text, label in tickets(200)]
    classifier = RationaleClassifier(encoder=encoder, settings={"k": 0})
    classifier.fit(*zip(*rows, strict=True)).save_pretrained(folder / "model")
    rows = [(PHONE, "fault", UNBALANCED[1], "7 8"), ("a parcel", request.param, "", "")]
    write_csv(folder / "new.csv", rows, ("text", "label", "sender", "desk"))
    return folder


def test_the_report_keeps_a_phone_number_in_order(page, folder):
    evaluate(folder / "model", folder / "new.csv", folder / "out", ["text"])
    page.goto((folder / "out/report.html").as_uri())
    article = page.locator("#examples article", has_text="966")
    article.get_by_text("Correct", exact=True).click()
    assert article.locator(".words").text_content() == PHONE
    for part in (".words", ".editor p"):
        assert left_to_right(article.locator(part), [*GROUPS, "اتصل"]) == [*GROUPS, "اتصل"]
    name = page.locator("#label option").last.get_attribute("value")
    around = ["predicted", name[-2:], "(", "labelled", "fault"]
    assert left_to_right(article.locator(".aside").first, around) == around
    page.select_option("#label", name)
    assert page.inner_text("#count") == "1 of 2 texts"


def test_the_page_of_explanations_keeps_it_in_order(page, folder):
    explain(folder / "model", [], folder / "new.csv", ["text"], "html", folder / "out.html")
    page.goto((folder / "out.html").as_uri())
    article = page.locator("article").first
    assert article.locator("[dir=auto]").text_content() == PHONE
    assert left_to_right(article.locator("[dir=auto]"), GROUPS) == GROUPS
    around = ["sender", "desk", "7", "8"]
    assert left_to_right(article.locator("small"), around) == around


@pytest.mark.parametrize("odd", UNBALANCED)
def test_no_mark_reaches_beyond_its_text_in_a_notebook(page, odd):
    text = f"{PHONE} {odd}"
    spans = ScoredSpan(text.index("50"), text.index(" parcel"), 1), ScoredSpan(35, len(text), 1)
    labels = LabelExplanation(odd, 0.75, spans[:1]), LabelExplanation("next", 0.25, spans[1:])
    aspect = AspectExplanation(odd, 0.75, labels=labels)
    aspect.spans = spans
    explanation = Explanation(text, {odd: aspect})
    page.set_content(explanation._repr_html_() + "<span>one two</span>")
    assert page.locator("[dir=auto]").text_content() == text
    assert left_to_right(page.locator("b"), ["75%", "next", "25%"]) == ["75%", "next", "25%"]
    assert left_to_right(page.locator("body"), ["one", "two"]) == ["one", "two"]
    # What remains are the labels' quotes, the first of which starts within the phone number.
    page.locator("[dir=auto], b").evaluate_all("parts => parts.forEach((part) => part.remove())")
    assert left_to_right(page.locator("body"), GROUPS[1:]) == GROUPS[1:]
    assert not set(for_terminal(explanation, False)) & set("\u202a\u202c\u202e\u2067\u2068\u2069")


def test_a_phrase_keeps_its_marks():
    (phrase,) = frequent_phrases([("a", ["على \u202a+966 50\u202c! \u202c"])] * 2)["a"]
    assert phrase.text == "على \u202a966 50\u202c"
