"""A label that is about a text, given a query."""

import json
import pickle
from random import Random

import numpy as np
import pandas as pd
import pytest

from pipeline.cli.evaluate import evaluate
from pipeline.cli.explain import explain
from pipeline.cli.export import export
from pipeline.cli.suggest import suggest
from pipeline.cli.train import train
from tests.helpers.tickets import opinions, write_csv
from yofo import RationaleClassifier, Rationalizer, UserError
from yofo.data.own.request import Request
from yofo.run.intake import take_in
from yofo.runtime.model import load
from yofo.runtime.text.query import Queried
from yofo.runtime.text.relevance import relevance_to
from yofo.runtime.text.words import flagged_text
from yofo.training.private_words import blanked

BOTH = "the soup was lovely , but the waiter was rude"
PAIRS = [(BOTH, "soup"), (BOTH, "waiter")]
HEADER = ("text", "thing", "label")


@pytest.fixture(scope="module")
def run(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("queries")
    data, settings = (
        write_csv(folder / "a.csv", opinions(150), HEADER),
        [f"train.encoder={encoder}"],
    )
    train(
        data,
        folder / "run",
        assignments=[*settings, "train.epochs=25", "train.k=1", "train.head_learning_rate=0.003"],
        query="thing",
    )
    write_csv(folder / "new.csv", opinions(30, seed=1), HEADER)
    return folder


def test_the_label_and_the_marks_move_with_the_query(run):
    answers = Rationalizer.from_pretrained(run / "run/model").explain(PAIRS)
    assert [(one.text, one.query) for one in answers] == PAIRS
    assert [one.aspects["label"].label for one in answers] == ["good", "bad"]
    strongest = (max(one.aspects["label"].words, key=lambda word: word.weight) for one in answers)
    assert [BOTH[word.start : word.end] for word in strongest] == ["lovely", "rude"]
    assert '"query": "' in (run / "run/report.html").read_text().replace('"query":"', '"query": "')


def test_a_text_without_its_query_is_refused_and_so_is_a_needless_one(run, model_folder):
    model = Rationalizer.from_pretrained(run / "run/model")
    for texts in (BOTH, [BOTH], [(BOTH, " ")]):
        with pytest.raises(UserError, match="has no query"):
            model.predict(texts)
    with pytest.raises(UserError, match="Give it with --query"):
        explain(str(run / "run/model"), [BOTH])
    with pytest.raises(UserError, match="has no query"):
        Rationalizer.from_pretrained(model_folder).predict(PAIRS)
    with pytest.raises(UserError, match="Leave --query out"):
        explain(str(model_folder), [BOTH], query="soup")


def test_every_backend_and_an_export_agree(run, tmp_path):
    export(str(run / "run/model"), tmp_path / "export")
    models = [Rationalizer.from_pretrained(run / "run/model", backend=b) for b in ("torch", "auto")]
    pairs = [*PAIRS, ("", ""), ("lovely " * 400, "soup " * 400), ("<br>", "soup")]
    exact, *others = (
        np.concatenate([one.aspects["label"].marks.weights for one in model.explain(pairs)])
        for model in (*models, load(tmp_path / "export"), pickle.loads(pickle.dumps(models[1])))
    )
    for weights in others:
        np.testing.assert_allclose(weights, exact, atol=1e-3)


def test_the_commands_read_the_column_of_the_queries(run, tmp_path, capsys):
    model = str(run / "run/model")
    explain(model, [], run / "new.csv", target=tmp_path / "a.jsonl")
    lines = [json.loads(line) for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    assert [(one["text"], one["query"], one["label"]) for one in lines] == opinions(30, seed=1)
    explain(model, [BOTH], query="waiter")
    assert capsys.readouterr().out.startswith("query: waiter\nlabel: bad")
    evaluate(model, run / "new.csv", tmp_path / "scored", against=model)
    assert json.loads((tmp_path / "scored/metrics.json").read_text())["test"]["accuracy"] > 0.9
    suggest(model, run / "new.csv", 4, tmp_path / "next.csv")
    assert {"thing", "label_prediction"} <= {*pd.read_csv(tmp_path / "next.csv")}


def test_the_rows_of_one_text_stay_in_one_split_and_none_is_a_duplicate(encoder, tmp_path):
    rows = list(dict.fromkeys(opinions(900)))
    data = write_csv(tmp_path / "a.csv", [*rows, ("soup", " ", "good")], HEADER)
    with take_in({"train.encoder": encoder}, Request(data, query="thing")) as (_, _, splits, _):
        texts = [{*map(str, table.column("text"))} for table in splits.tables.values()]
    assert splits.summary["left_out"] == {"empty query": 1}
    assert all(texts)
    assert sum(map(len, texts)) == len(set.union(*texts))


@pytest.mark.parametrize(
    ("header", "columns", "cause"),
    [
        (("evidence", "claim"), ["claim", "evidence"], "named like a text and its query"),
        (("a", "b"), ["a", "b"], "far better as a pair"),
        (("text", "query"), [], "changes with 'query'"),
    ],
)
def test_a_pair_that_would_be_joined_names_the_flag(encoder, tmp_path, header, columns, cause):
    data, given = (
        write_csv(tmp_path / "a.csv", opinions(200), (*header, "label")),
        {"train.encoder": encoder},
    )
    flags = f"--text '{header[0]}' --query '{header[1]}'"
    with (
        pytest.raises(UserError, match=f"{cause}.*{flags}"),
        take_in(given, Request(data, text=columns)),
    ):
        pass
    with take_in(given, Request(data, text=columns or header, query="off")) as intake:
        assert not intake.params.train.reads_query


def test_a_title_and_a_body_are_still_joined(encoder, tmp_path):
    rows = [
        (text.partition(",")[0], text.partition(",")[2], label)
        for text, _, label in opinions(400)[::2]
    ]
    data = write_csv(tmp_path / "a.csv", rows, ("title", "body", "label"))
    with take_in({"train.encoder": encoder}, Request(data, text=["title", "body"])) as intake:
        assert intake.params.prepare.text == ["title", "body"]


@pytest.mark.parametrize(
    ("given", "flags", "message"),
    [
        ({"train.recipe": "sentence"}, {}, "each text has a query. Use the recipe word"),
        ({}, {"classes": ["good", "bad"]}, "--class does not work with a query"),
        ({}, {"text": ["text", "thing"]}, "both --text and --query"),
    ],
)
def test_what_reads_no_query_is_refused(encoder, tmp_path, given, flags, message):
    request = Request(write_csv(tmp_path / "a.csv", opinions(30), HEADER), query="thing", **flags)
    with (
        pytest.raises(UserError, match=message),
        take_in({"train.encoder": encoder} | given, request),
    ):
        pass


def test_a_long_text_has_a_few_sentences_read_and_those_are_its_certificate(encoder):
    random = Random(0)

    def long(text):
        sentences = [f"We sat for {random.randrange(9)} hours by door {n}." for n in range(7)]
        sentences.insert(random.randrange(8), f"{text}.")
        return " ".join(sentences)

    rows = [((long(text), thing), label) for text, thing, label in opinions(40)]
    model = RationaleClassifier(encoder=encoder, epochs=2, verbose=False).fit(
        *zip(*rows, strict=True)
    )
    (whole,) = model.explain([(text := long(BOTH), "waiter")])
    marked = " ".join(text[span.start : span.end] for span in whole.aspects["label"].spans)
    assert (whole.certified, marked.count("."), BOTH in marked) == (True, 3, True)
    (alone,) = model.explain([(marked, "waiter")])
    assert alone.aspects["label"].probability == pytest.approx(
        whole.aspects["label"].probability, abs=1e-5
    )
    assert not model.explain([(text, "waiter")], sparsity=0.1)[0].certified
    assert model.predict(pd.DataFrame({"query": ["waiter"], "text": [text]})) == [
        whole.aspects["label"].label
    ]


def test_erasers_queries_are_read_and_its_results_written(run, encoder, tmp_path):
    (docs := tmp_path / "eraser/docs").mkdir(parents=True)
    with (tmp_path / "eraser/test.jsonl").open("w") as file:
        for number, (text, thing, label) in enumerate(opinions(20, seed=2)):
            (docs / f"d{number}").write_text(text)
            row = {"annotation_id": f"a{number}", "docids": [f"d{number}"], "evidences": []}
            print(json.dumps(row | {"query": thing, "classification": label}), file=file)
    explain(
        str(run / "run/model"),
        [],
        tmp_path / "eraser",
        form="eraser",
        target=tmp_path / "out.jsonl",
    )
    results = [json.loads(line)["classification"] for line in (tmp_path / "out.jsonl").open()]
    assert np.mean(np.equal(results, [label for _, _, label in opinions(20, seed=2)])) > 0.9
    with take_in({"train.encoder": encoder}, Request(tmp_path / "eraser/test.jsonl")) as intake:
        assert intake.params.train.reads_query


def test_a_query_survives_what_is_done_to_its_text():
    text = Queried("Ask Zorbin about it", "Zorbin")
    assert pickle.loads(pickle.dumps(text)) == text != Queried(text, "other")
    assert flagged_text(text, np.array([0, 1, 1, 0], bool)) == Queried("Zorbin about", "Zorbin")
    assert blanked(text, {"zorbin"}) == Queried(text, "Zorbin", [1])


def test_nearness_falls_with_the_distance_and_ends_with_the_clause():
    is_query, near, _, side, in_clause, _ = relevance_to("the waiter", BOTH, None)[1].T
    assert np.flatnonzero(is_query).tolist() == [6, 7]
    assert near[8] > near[9] > near[0] > 0
    assert side[3] < 0 < side[9]
    assert in_clause.tolist() == [0] * 5 + [1] * 5


def test_themes_quote_the_texts_whose_query_has_the_class(run, encoder):
    texts, things, labels = zip(*opinions(60, seed=2), strict=True)
    model = Rationalizer.from_pretrained(run / "run/model")
    themes = model.themes(
        list(zip(texts, things, strict=True)), "bad", labels=labels, encoder=encoder
    )
    quotes = [quote for theme in themes for quote in theme.clauses]
    assert all(texts[one.row][one.start : one.end] == one.text for one in quotes)
    of_class = [one for one in quotes if labels[one.row] == "bad"]
    assert len(of_class) > labels.count("bad") / 2
    assert np.mean([things[one.row] in one.text for one in of_class]) > 0.8
