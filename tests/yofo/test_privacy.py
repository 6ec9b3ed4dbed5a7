"""What a model's files must not tell of its training texts."""

import pickle
import shutil

import pytest

from tests.helpers.same_model import columns_of
from yofo import RationaleClassifier, Rationalizer
from yofo.data.seen import short_key
from yofo.saving.hashes import hashes_path
from yofo.training.private_words import blanked, private_words

COMMON = {"please", "the", "order", "smith", "refund", "call", "monday"}.__contains__
OTHERS = [f"please refund the order on Monday, for {n} days and not more" for n in range(8)]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Please call Mrs Smith on Monday.", "Please call on Monday."),
        ("Quillfeather: refund the order", ": refund the order"),
        ("please call 555-0142 or +44 20 7946 0000 for 5 days", "please call or + for 5 days"),
        (
            "the order AB48213, for jo.q@example.org at https://example.org/u/7.",
            "the order , for at .",
        ),
        ("REFUND the ORDER", "REFUND the ORDER"),
    ],
)
def test_rare_names_numbers_and_addresses_are_blanked(text, left):
    words = private_words([text, *OTHERS], [], COMMON)
    assert " ".join(blanked(text, words).split()) == left


def test_a_name_stays_if_a_class_is_described_by_it_and_so_do_german_nouns():
    assert not private_words(["please call Smith", *OTHERS], ["about Smith"], COMMON)
    assert not private_words(["die Lieferung kam ohne Rechnung"], [], lambda word: True)


@pytest.fixture(scope="module")
def fit(encoder):
    def fitted(texts, labels):
        return RationaleClassifier("word", encoder=encoder, verbose=False).fit(texts, labels)

    return fitted


def test_the_weights_owe_nothing_to_a_surname_of_two_texts(fit):
    texts, labels = columns_of("planted-name.csv")
    swapped = [text.replace("Fitzgerald", "Geraldfitz") for text in texts]
    first, second = (fit(given, labels) for given in (texts, swapped))
    probes = ["Fitzgerald", "Geraldfitz"]
    # The held-out rows, which keep their names, set only a scale.
    assert first.predict_proba(probes) == pytest.approx(second.predict_proba(probes), abs=0.03)


def test_the_hashes_lie_beside_the_model_and_do_not_travel_with_it(fit, tmp_path):
    texts, labels = columns_of("stray-label.csv")
    (secret,) = [short_key(text) for text in texts if "PIN" in text]
    (model := fit(texts, labels)).save_pretrained(folder := tmp_path / "model")
    assert not [path for path in folder.iterdir() if secret.encode() in path.read_bytes()]
    assert secret.encode() not in pickle.dumps(model)
    assert secret in Rationalizer.from_pretrained(folder).record.learnt_keys
    assert hashes_path(folder).stat().st_mode & 0o077 == 0
    assert not Rationalizer.from_pretrained(
        shutil.copytree(folder, tmp_path / "copy")
    ).record.knows_its_texts
    # Another model's hashes would leave the wrong rows out of a score.
    fit(texts[:30], labels[:30]).save_pretrained(tmp_path / "other")
    shutil.copy(hashes_path(tmp_path / "other"), hashes_path(folder))
    assert not Rationalizer.from_pretrained(folder).record.knows_its_texts
