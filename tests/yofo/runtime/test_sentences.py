from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from yofo.runtime.text.sentences import sentence_edges
from yofo.runtime.text.words import word_spans


def sentences(text, longest=30):
    words = word_spans(text)
    return [text[words[a, 0] : words[b - 1, 1]] for a, b in pairwise(sentence_edges(text, longest))]


@pytest.mark.parametrize(
    "cut",
    [
        "Dr. Who paid $4.50, i.e. too much, at St. Mary's. |Really?! |Yes.",
        "J. K. Smith ran it. |So did I. |Fine.",
        'She said "never." |He left (quickly). |done',
        "it is thin . . . |and flat ! ) |no capitals here .",
        "Great stay\n|The bed was soft\r\n\r\n|would return",
        "This line of an email is long enough to have been wrapped by the\nprogram that sent it.",
        "1. Open it. |2. Close it.",
        "We liked the pool.The |bar was shut.",
        "a nice place overall |pros : cheap and near the sea |Cons: loud",
        "two points to make |a - it is far away |b - it is dear",
        "菜很好吃。|服务员说：“不行！”|我们走了。",  # noqa: RUF001
        "खाना अच्छा था। |सेवा खराब थी।",
    ],
)
def test_where_sentences_end(cut):
    assert sentences(cut.replace("|", "")) == [part.strip() for part in cut.split("|")]


def test_a_run_on_is_cut_at_its_strongest_pause():
    assert sentences("a b c, d e f g; h i, j k l", 8) == ["a b c, d e f g;", "h i, j k l"]
    assert [len(part.split()) for part in sentences("word " * 70)] == [23, 23, 24]


def test_a_script_without_spaces_is_cut_between_whole_letters():
    parts = sentences("อาหารอร่อยมากแต่พนักงานไม่สุภาพ" * 20, 4)
    assert len(parts) > 5
    assert all(len(part) < 60 and part[0].isalpha() for part in parts)


@given(
    st.lists(st.sampled_from([*"aB.!,:-\n ”好。", "e.g.", " "]), max_size=200).map("".join),
    st.integers(2, 12),
)
def test_every_word_is_in_one_sentence_of_bounded_length(text, longest):
    parts = sentences(text, longest)
    assert "".join("".join(parts).split()) == "".join(text.split())
    assert all(0 < b - a <= longest for a, b in pairwise(sentence_edges(text, longest)))
