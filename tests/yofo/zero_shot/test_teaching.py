"""Learning from a zero-shot model's answers, and what a run then says of it."""

import json
import pickle

import numpy as np
import pytest

from pipeline.cli.train import train
from tests.helpers.teachers import answer_by_cue, by_cue, save_nli, serving
from tests.helpers.tickets import CUES, tickets, write_csv
from tests.helpers.tiny import as_default_encoder
from yofo import RationaleClassifier, Rationalizer, UserError
from yofo.data.copies import exact_key
from yofo.data.own.request import Request
from yofo.data.seen import packed_keys
from yofo.run.intake import take_in
from yofo.run.negations import are_opposites, negated_words
from yofo.run.questions import options_of, short_lists, well_spread
from yofo.run.teach import teach, teacher_name
from yofo.zero_shot.model import Option
from yofo.zero_shot.names import ENGLISH_TEACHER, MULTILINGUAL_TEACHER

pytestmark = pytest.mark.usefixtures("no_answers")

ROWS, FRESH = tickets(300), tickets(90, seed=9)


def labelled_in_part(rows, count):
    return [(text, label if n < count else "") for n, (text, label) in enumerate(rows)]


def fitted(encoder, teacher, labels=0, rows=ROWS):
    model = RationaleClassifier(encoder=encoder, classes=[*CUES], teacher=teacher, verbose=False)
    return model.fit(*zip(*labelled_in_part(rows, labels), strict=True))


def accuracy(model):
    return model.score(*zip(*FRESH, strict=True))


@pytest.fixture(scope="module")
def taught(encoder):
    return fitted(encoder, by_cue)


@pytest.fixture
def intake(encoder, tmp_path):
    def read(rows, **flags):
        request = Request(write_csv(tmp_path / "a.csv", rows), **flags)
        with take_in({"train.encoder": encoder}, request) as taken:
            return taken.splits, taken.params

    return read


def test_a_teacher_gives_what_the_names_cannot_and_the_saved_model_needs_none(
    taught, encoder, tmp_path
):
    assert accuracy(fitted(encoder, "off")) < 0.6 < 0.9 < accuracy(taught)
    taught.save_pretrained(tmp_path / "model")
    texts = [text for text, _ in FRESH]
    assert Rationalizer.from_pretrained(tmp_path / "model").predict(texts) == [
        *taught.predict(texts)
    ]
    assert "the answers of by\\_cue" in (tmp_path / "model/README.md").read_text()


def test_a_teacher_that_answers_at_random_is_left_out(encoder):
    def at_random(texts):
        return [np.random.default_rng(list(exact_key(text))).dirichlet([0.3] * 3) for text in texts]

    record = fitted(encoder, at_random, labels=12).rationalizer_.record
    assert "zero-shot" not in record.teachers
    assert "no better than chance" in " ".join(record.choices)


def test_labels_overrule_a_teacher_that_is_wrong_in_a_regular_way(encoder):
    model = fitted(encoder, lambda texts: np.roll(by_cue(texts), 1, axis=1), labels=18)
    assert "zero-shot" not in model.rationalizer_.record.teachers


def test_sets_of_labels_are_taught_by_a_question_for_each(encoder, monkeypatch):
    rows, fresh = tickets(300, several=True), tickets(60, several=True, seed=9)
    labels = [label.split(",") if n < 4 else None for n, (_, label) in enumerate(rows)]
    with serving(answer_by_cue) as (address, requests):
        monkeypatch.setenv("YOFO_TEACHER_URL", address)
        model = RationaleClassifier(
            encoder=encoder, classes=[*CUES], teacher="server:m", verbose=False
        )
        model.fit([text for text, _ in rows], labels)
    assert {name: one["type"] for name, one in requests[0]["questions"].items()} == dict.fromkeys(
        CUES, "noul"
    )
    assert model.score([text for text, _ in fresh], [label.split(",") for _, label in fresh]) > 0.75


def test_a_new_label_asks_nothing_again(intake, monkeypatch):
    rows = tickets(1300)
    with serving(answer_by_cue) as (address, requests):
        monkeypatch.setenv("YOFO_TEACHER_URL", address)
        teach(*intake(labelled_in_part(rows, 9), teacher="server:m"))
        before = len(requests)
        teach(*intake(labelled_in_part(rows, 30), teacher="server:m"))
    assert 800 <= before <= 809
    assert {one["state"] for one in requests[before:]} <= {text for text, _ in rows[9:30]}
    assert len({one["state"] for one in requests}) == len(requests)


def test_the_answers_for_test_rows_only_judge(intake, tmp_path):
    test = write_csv(tmp_path / "test.csv", FRESH)
    answers = teach(
        *intake(labelled_in_part(ROWS[:40], 9), teacher=save_nli(tmp_path / "nli"), test=test)
    ).answers
    judging = {one["text"] for one in answers.rows if not one["teaches"]}
    assert judging == {text for text, _ in FRESH}


@pytest.mark.parametrize(
    ("labels", "said"),
    [(0, "agrees with its teacher"), (24, "the teacher's balanced accuracy is 100%")],
)
def test_the_report_has_accuracy_only_where_there_are_labels(
    encoder, tmp_path, monkeypatch, capsys, labels, said
):
    data = write_csv(tmp_path / "a.csv", labelled_in_part(ROWS[:120], labels))
    with serving(answer_by_cue) as (address, _):
        monkeypatch.setenv("YOFO_TEACHER_URL", address)
        flags = {"classes": [*CUES], "teacher": "server:<m>"}
        train(
            data,
            tmp_path / "out",
            assignments=[f"train.encoder={encoder}", "train.epochs=3"],
            **flags,
        )
    figures = json.loads((tmp_path / "out/metrics.json").read_text())["teacher"]
    assert ("agreement" in figures, "balanced_accuracy" in figures) == (not labels, bool(labels))
    assert min(figures["texts_a_second"], figures["student_texts_a_second"]) > 0
    assert said in capsys.readouterr().out
    assert "server:&lt;m&gt; labelled 120 texts" in (tmp_path / "out/report.html").read_text()


def test_suggest_prefers_the_texts_on_which_they_disagree(encoder, tmp_path):
    texts = [text for text, _ in ROWS]
    odd = set(texts[::10])

    def sometimes_wrong(asked):
        return [np.roll(row, text in odd) for text, row in zip(asked, by_cue(asked), strict=True)]

    model = fitted(encoder, sometimes_wrong)
    by_teacher = np.array([*CUES])[np.argmax(sometimes_wrong(texts), 1)]
    disputed = np.flatnonzero(model.predict(texts) != by_teacher)
    model.set_params(teacher=None).save_pretrained(tmp_path / "model")
    assert len(disputed) >= 3
    assert {*Rationalizer.from_pretrained(tmp_path / "model").suggest(texts, 6)[:3]} <= {*disputed}
    assert packed_keys([texts[disputed[0]]]) not in (tmp_path / "model/yofo.json").read_text()
    assert packed_keys([texts[disputed[0]]]).encode() not in pickle.dumps(model)


def test_the_default_teacher_comes_only_where_it_can_help(intake):
    few = labelled_in_part(ROWS, 12)
    spanish = [
        (f"La habitación estaba muy sucia y nadie nos ayudó el día {n}", label)
        for n, (_, label) in enumerate(few)
    ]
    coded = [(text, label and f"c{len(label)}") for text, label in few]
    assert teacher_name(*intake(few)) == ENGLISH_TEACHER
    assert teacher_name(*intake(spanish)) == MULTILINGUAL_TEACHER
    assert not teacher_name(*intake(few, teacher="off"))
    assert not teacher_name(*intake(ROWS[:12]))
    assert not teacher_name(*intake(coded))
    assert not teacher_name(*intake(labelled_in_part(tickets(700), 500)))
    assert not teacher_name(*intake(few, classes=["red", "green", "blue", "pink", "grey", "black"]))
    with pytest.raises(UserError, match=r"does not tell a teacher what it is.*--class"):
        intake(coded, teacher="server:m")


def test_without_a_connection_only_the_default_teacher_may_be_missing(
    intake, tmp_path, monkeypatch
):
    few = labelled_in_part(ROWS[:40], 12)
    assert "without a teacher" in (splits := teach(*intake(few))).warnings[-1]
    assert not splits.answers
    with pytest.raises(UserError, match="could not be fetched"):
        intake(few, teacher=ENGLISH_TEACHER)
    as_default_encoder(save_nli(tmp_path / "nli"), tmp_path / "hub", ENGLISH_TEACHER)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    assert {*teach(*intake(few)).answers.column("teacher")} == {ENGLISH_TEACHER}


@pytest.mark.parametrize(
    ("classes", "rest"),
    [
        (["spam", "not_spam"], ["not_spam"]),
        (["absent", "present=it asks how they feel"], ["absent"]),
        (["billing", "fault", "other=anything else"], ["other"]),
        (["spam", "not spam=it is from a friend"], []),
        (["working well", "not working"], []),
    ],
)
def test_a_class_that_only_means_none_of_the_others_gets_no_statement(intake, classes, rest):
    splits, params = intake(labelled_in_part(ROWS[:20], 0), classes=classes)
    assert [one.name for one in options_of(splits, params.prepare) if one.is_rest] == rest


def by_words(words):
    def embed(texts):
        vectors = np.array([[word in text.split() for word in words] for text in texts], float)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)

    return embed


def test_near_copies_do_not_use_up_the_budget():
    rare = [f"w{n}" for n in range(19)]
    chosen = well_spread([*rare, *(f"same {n}" for n in range(11))], 20, by_words([*rare, "same"]))
    assert {*rare} < {*chosen}


def test_a_short_list_has_the_nearest_classes_and_the_rest():
    options = [
        *(Option(name, name) for name in ("red", "green", "blue")),
        Option("other", "", "", True),
    ]
    assert short_lists(["so blue", "red too"], options, 2, by_words(["red", "green", "blue"])) == [
        [2, 3],
        [0, 3],
    ]


def test_negated_words_teach_only_classes_that_are_opposites():
    texts, logits = ["so lovely", "so awful"] * 3, np.array([[-5.0, 5], [5, -5]] * 3)
    phrases = negated_words(texts, texts, logits, by_words(["lovely", "awful"]))
    assert phrases.keys() == {"not lovely", "no lovely", "not awful", "no awful"}
    assert are_opposites({"not lovely": 1}, {"not lovely": [6, -8]})
    assert not are_opposites(
        {"no parcel": 1, "no bill": 0}, {"no parcel": [-4, -6], "no bill": [2, -6]}
    )
