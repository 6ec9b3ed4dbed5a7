"""At k = 0, the sparse product gives the logits that the words' votes add up to."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.tickets import tickets
from tests.helpers.tiny import TEXTS
from yofo import RationaleClassifier
from yofo.runtime.block import Block

PARTS = [
    *TEXTS[0].split(),
    *(" ", " ", "\n", "\t", "\x1c", "\xa0", "\u2003", "\x00", "\u200b", "\x85", "\x0b"),
    *(
        "<br>",
        "<a href=x",
        "y>",
        "&nbsp;",
        "&amp;",
        "a<b",
        "café",
        "好吃",
        "😡",
        "\ud83d",
        "§",
        "[SEP]",
    ),
]


@pytest.fixture(scope="module", params=["spelling", "sets", "ignoring"])
def explainer(request, encoder):
    texts, labels = zip(*tickets(60, several=request.param == "sets"), strict=True)
    labels = [label.split(",") for label in labels] if request.param == "sets" else labels
    options = {"spelling": {"settings": {"spelling": True}}, "ignoring": {"ignore": ["parcel"]}}
    model = RationaleClassifier(
        encoder=encoder, effort="fast", epochs=3, verbose=False, **options.get(request.param, {})
    )
    return model.fit(texts, labels).rationalizer_.explainer


@given(
    st.lists(
        st.lists(st.sampled_from(PARTS), max_size=8).map(" ".join) | st.text(),
        min_size=1,
        max_size=6,
    )
)
def test_both_paths_give_the_same_logits(explainer, texts):
    logits, needs_care = explainer.sparse().logits(texts)
    exact = explainer._main(Block(texts)).logits
    np.testing.assert_allclose(logits[~needs_care], exact[~needs_care], atol=1e-4)


def test_plain_texts_need_no_care_and_the_others_keep_their_places(explainer):
    plain = [text for text, _ in tickets(300, seed=4)]
    assert not explainer.sparse().logits([*plain, " café  & more\n"])[1].any()
    texts = [text + PARTS[n % len(PARTS)] * (n % 3 == 0) for n, text in enumerate(plain)] + [
        "",
        " ",
    ]
    assert explainer.predict(texts) == [explainer.predict(text)[0] for text in texts]
