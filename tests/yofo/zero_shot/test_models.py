"""Teachers that run in this process, and the store of their answers."""

import threading

import numpy as np
import pytest
import torch
import transformers

from tests.helpers.teachers import by_cue, save_chat_model, save_nli
from tests.helpers.tickets import CUES, tickets
from yofo import UserError
from yofo.zero_shot.decision import Decision
from yofo.zero_shot.function import Function
from yofo.zero_shot.model import Option, Question, run_on
from yofo.zero_shot.names import kind_of
from yofo.zero_shot.nli import Nli
from yofo.zero_shot.store import answers_to
from yofo.zero_shot.system_one import request_for

pytestmark = pytest.mark.usefixtures("no_answers")

TEXTS = [text for text, _ in tickets(20)]
OPTIONS = tuple(Option(name, name) for name in CUES)


def logits(model, texts=TEXTS, options=OPTIONS, independent=False):
    questions = [Question(text, options, independent) for text in texts]
    return np.array(
        [one.logits for one in answers_to(questions, model, run_on(torch.device("cpu")), False)]
    )


def test_a_name_says_what_kind_of_teacher_it_is(encoder, tmp_path):
    names = encoder, save_nli(tmp_path / "a"), save_chat_model(tmp_path / "b"), "server:x", "off"
    assert list(map(kind_of, names)) == ["encoder", "nli", "decision", "server", "off"]


@pytest.mark.parametrize(
    "labels", [("entailment", "not_entailment"), ("contradiction", "ENTAILMENT", "neutral")]
)
def test_an_nli_model_gives_the_odds_that_each_statement_is_entailed(tmp_path, labels):
    folder = save_nli(tmp_path / "nli", labels)
    options = (
        Option("a", "billing"),
        Option("b", "fault", "it is broken"),
        Option("c", "other", "", True),
    )
    ours = logits(Nli(folder, "float32"), options=options)
    classify = transformers.pipeline("text-classification", folder, top_k=None)
    for column, statement in enumerate(["This text is billing.", "It is broken."]):
        scores = classify([{"text": text, "text_pair": statement} for text in TEXTS])
        chances = np.array(
            [one["score"] for row in scores for one in row if one["label"].lower() == "entailment"]
        )
        assert ours[:, column] == pytest.approx(np.log(chances / (1 - chances)), abs=0.01)
    assert not ours[:, 2].any()
    assert np.isfinite(logits(Nli(folder, "float32"), ["word " * 5000])).all()


@pytest.mark.parametrize("independent", [False, True])
def test_a_chat_model_answers_as_the_decision_pipeline_does(tmp_path, independent):
    folder = save_chat_model(tmp_path / "chat")
    ours = logits(Decision(folder, "float32"), TEXTS[:5], independent=independent)[3]
    theirs = transformers.pipeline("decision", folder)(
        request_for(Question(TEXTS[3], OPTIONS, independent))
    )
    if independent:
        assert 1 / (1 + np.exp(-ours)) == pytest.approx(
            [theirs[name]["noul"] for name in CUES], abs=1e-3
        )
    else:
        assert np.exp(ours) == pytest.approx([*theirs["label"]["probabilities"].values()], abs=1e-3)


def test_answers_are_kept_by_teacher_question_and_text(tmp_path, monkeypatch):
    asked, prepare = [], Nli.prepare
    monkeypatch.setattr(
        Nli, "prepare", lambda self, texts: asked.append(texts) or prepare(self, texts)
    )
    teacher = Nli(save_nli(tmp_path / "nli"), "float32")
    first = logits(teacher, TEXTS[:15])
    assert (logits(teacher)[:15] == first).all()
    logits(teacher, TEXTS[::-1])
    assert asked == [15, 5]
    logits(teacher, TEXTS[:3], (*OPTIONS[:2], OPTIONS[2]._replace(description="it is broken")))
    save_nli(tmp_path / "nli", ("entailment", "neutral", "contradiction"))
    logits(teacher, TEXTS[:2])
    assert asked == [15, 5, 3, 2]


def test_a_function_is_asked_again_only_if_its_code_or_what_it_reads_has_changed(capsys):
    def favouring(name, client=None):
        def teacher(texts):
            print(len(texts), bool(client), end=";")
            return [{one: 0.8 if one == name else 0.1 for one in CUES} for _ in texts]

        return Function(teacher, [*CUES])

    best = [
        logits(favouring(name, threading.Lock()), TEXTS[:2])[0].argmax()
        for name in ("fault", "billing", "fault")
    ]
    assert best == [2, 0, 2]
    assert capsys.readouterr().out == "2 True;2 True;"


def test_a_functions_columns_are_those_of_the_estimators_classes():
    assert logits(Function(by_cue, [*CUES][::-1])).argmax(1).tolist() == [
        2 - np.argmax(row) for row in by_cue(TEXTS)
    ]


@pytest.mark.parametrize(
    "teacher",
    [
        lambda _: None,
        lambda texts: ["billing"] * len(texts),
        lambda texts: np.full((len(texts), 2), 0.5),
        lambda texts: np.full((len(texts), 3), np.nan),
    ],
)
def test_a_function_that_gives_no_probabilities_is_refused(teacher):
    with pytest.raises(UserError, match="probabilit"):
        logits(Function(teacher, [*CUES]))
