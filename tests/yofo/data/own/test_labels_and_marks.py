"""Labels and marks as labelling tools export them, by every way in."""

import json
from collections import Counter
from contextlib import ExitStack

import datasets
import pytest

from tests.helpers.files import CASES, delimited, read
from yofo import UserError
from yofo.data.files.eraser import annotation
from yofo.data.files.reader import open_sheet
from yofo.data.own.gold import gold_spans
from yofo.data.own.labels import are_indicators, indicated
from yofo.data.own.request import Request, keys_and_files
from yofo.data.own.scored import scored_rows
from yofo.data.own.source import read_own
from yofo.data.splits import make_splits
from yofo.runtime.prediction import Aspect
from yofo.settings import PrepareSettings
from yofo.text.label_sets import members

TICKETS = CASES / "tickets.csv"
QUEUES = ("billing", "delivery", "login")
CHARGED = "I was charged twice. Please look into it today."


def corpus_of(data, **flags):
    request = Request(data, **flags)
    with open_sheet(data, request.header, request.encoding) as sheet, ExitStack() as stack:
        keys, files = keys_and_files(sheet, request, stack)
        settings = PrepareSettings(balance=False, **keys)
        return read_own(sheet, settings, files), settings


def rows_and_left_out(data, **flags):
    splits, summary = make_splits(*corpus_of(data, **flags), seed=0)
    return [row for rows in splits.values() for row in rows], summary["left_out"]


def scored(data, settings, classes):
    with open_sheet(data) as sheet:
        aspect = Aspect(settings.aspect, tuple(classes), kind=settings.target.kind)
        return scored_rows(sheet, aspect, settings.text, None, None, settings.labels[0].map, {})


def json_lines(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def labels_read(folder, cells, column="label", **flags):
    rows = [{"text": f"text {n}", column: cell} for n, cell in enumerate(cells)]
    corpus, _ = corpus_of(json_lines(folder / "a.jsonl", rows), **flags)
    return [row.label or row.no_label for row in corpus.train]


@pytest.mark.parametrize(
    ("name", "multi", "counts"),
    [
        ("multi-hot-lists.jsonl", True, {"0": 18, "1": 12, "2": 18}),
        ("classlabel-list.parquet", True, {"billing": 18, "delivery": 12, "login": 18}),
        ("choices-export.csv", True, dict.fromkeys(QUEUES, 18)),
        ("choices-export.json", True, dict.fromkeys(QUEUES, 18)),
        ("three-annotators.json", False, dict.fromkeys(QUEUES, 12)),
        ("discarded-responses.jsonl", False, dict.fromkeys(QUEUES, 9)),
        ("hash-joined-labels.csv", True, {"billing": 24, "delivery": 18, "login": 18}),
        ("option-with-comma.csv", True,
         {"Account (password, codes)": 18, "Delivery": 24, "Prices, fees or refunds": 18}),
        ("taxonomy-paths.json", False, dict.fromkeys(["Account > Other", "Orders > Delivery", "Orders > Other"], 12)),
        ("chat-turns.jsonl", False, dict.fromkeys(QUEUES, 12)),
    ],
)  # fmt: skip
def test_an_export_has_the_same_labels_by_every_way_in(name, multi, counts):
    def counted(rows):
        labels = [row.label for row in rows if row.label]
        return Counter(name for label in labels for name in (members(label) if multi else [label]))

    data = CASES / name
    corpus, settings = corpus_of(data, test=data)
    assert settings.labels[0].multi == multi
    assert counted(rows_and_left_out(data)[0]) == counts
    assert counted(corpus.test) == counted(scored(data, settings, counts)) == counts


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        ([[1, 0], [0, 1], None], ["0", "1", "blank label"]),
        (["[0. 0. 1.]", "[1.0, 0.0, 0.0]", [False, True, False]], ["2", "0", "1"]),
        ([[0], [1], [0, 1]], ['["0"]', '["1"]', '["0", "1"]']),
        (["C#", "C++", "C#+C++"], ['["C#"]', '["C++"]', '["C#", "C++"]']),
        (["R+D", "a", "b", "a;b;R+D"], ['["R+D"]', '["a"]', '["b"]', '["R+D", "a", "b"]']),
        (["x (a, b)", "y (a, b)", "x (a, b), y (a, b)"], ['["x (a, b)"]', '["y (a, b)"]', '["x (a, b)", "y (a, b)"]']),
        (['[{"taxonomy": [["a", "x"], ["b", "x"]]}]', [["a"]]], ['["a > x", "b > x"]', '["a"]']),
    ],
)  # fmt: skip
def test_other_spellings_of_the_same_kinds(tmp_path, cells, labels):
    assert labels_read(tmp_path, cells) == labels


def test_lists_of_ones_and_zeros_for_the_estimator():
    assert are_indicators([[1, 0, 1], None, [0, 0, 0]])
    assert not are_indicators([[1, 0], [2, 0]])
    assert indicated([1, 0, 1]) == [0, 2]


def test_an_unknown_separator_stops(tmp_path):
    with pytest.raises(UserError, match="--map 'a/b=a/b'"):
        labels_read(tmp_path, ["a", "b", "a/b"], label_kind="sets")
    assert (
        labels_read(tmp_path, ["a", "b", "a/b"], label_kind="sets", map=["a/b=a/b"])[2] == '["a/b"]'
    )


def test_class_numbers_get_their_names_at_any_depth(tmp_path):
    names = datasets.ClassLabel(names=["ham", "spam"])
    features = datasets.Features({"about": {"tags": datasets.List(names)}})
    datasets.Dataset.from_list([{"about": {"tags": [1, 0]}}], features).save_to_disk(tmp_path / "a")
    assert read(tmp_path / "a") == [['{"tags": ["spam", "ham"]}']]


def test_annotators_vote_and_their_conflicts_are_counted(tmp_path):
    (warning,) = corpus_of(CASES / "three-annotators.json")[0].warnings
    assert "disagree on 6 rows" in warning
    left_out = rows_and_left_out(CASES / "discarded-responses.jsonl")[1]
    assert left_out == {"discarded by its annotators": 9}
    votes = [[*"aab"], [*"ab"], [*"bbac"], []]
    assert labels_read(tmp_path, votes, "votes") == [
        "a",
        "annotators' labels tie",
        "b",
        "blank label",
    ]
    assert labels_read(tmp_path, [[*"ab"], ["b"]], "responses") == ['["a", "b"]', '["b"]']
    objects = [
        [{"label": ["a", "b"]}, {"label": ["a", "b", "c"]}, {"label": ["a"]}],
        [{"label": "a", "was_cancelled": True}, {"label": "c"}],
        [{"label": "a", "user": 1}, {"label": "c", "user": 1}],
    ]
    assert labels_read(tmp_path, objects, "annotations") == ['["a", "b"]', '["c"]', '["a", "c"]']
    with pytest.raises(UserError, match="holds objects"):
        labels_read(tmp_path, objects, "votes", label=["votes"])


@pytest.mark.parametrize("flag", ["test", "marked"])
def test_discarded_rows_of_any_file_need_a_where(tmp_path, flag):
    rows = [
        {"text": s, "label": "login", "status": s, "gold": s} for s in ("submitted", "discarded")
    ]
    with pytest.raises(UserError, match="--where status=submitted"):
        corpus_of(TICKETS, **{flag: json_lines(tmp_path / "a.jsonl", rows)})


def test_mostly_empty_lists_stop_and_each_reading_has_its_flag():
    data, flags = CASES / "half-annotated.jsonl", r"--map '\[\]=' .* --map '\[\]=\[\]'"
    with pytest.raises(UserError, match=flags):
        corpus_of(data)
    with pytest.raises(UserError, match=flags):
        corpus_of(CASES / "hash-joined-labels.csv", test=data)
    with pytest.raises(UserError, match=flags):
        scored(data, corpus_of(CASES / "hash-joined-labels.csv")[1], QUEUES)
    for reading, label in (("[]=", None), ("[]=[]", "[]")):
        corpus, settings = corpus_of(data, map=[reading])
        for rows in (corpus.train, scored(data, settings, QUEUES)):
            assert [row.label for row in rows].count(label) == 25


def test_an_empty_json_file_is_called_empty(tmp_path):
    with pytest.raises(UserError, match="is empty"):
        corpus_of(json_lines(tmp_path / "a.jsonl", []))


def test_a_chats_turns_are_paragraphs(tmp_path):
    rows = [{"turns": ["Hi there", "Bye"], "label": "a"}, {"turns": ["a", "word"], "label": "b"}]
    corpus, _ = corpus_of(json_lines(tmp_path / "a.jsonl", rows), text=["turns"])
    assert [row.text for row in corpus.train] == ["Hi there\n\nBye", "a word"]
    corpus, _ = corpus_of(CASES / "chat-turns.jsonl", text=["messages.content"])
    assert corpus.train[0].text == f"Hello, how can I help?\n\n{CHARGED}"


@pytest.mark.parametrize("name", ["utf16-spans.jsonl", "start-offset-spans.jsonl"])
def test_spans_as_tools_write_them(name):
    corpus, settings = corpus_of(TICKETS, test=CASES / name)
    for row in (corpus.test[0], scored(CASES / name, settings, QUEUES)[0]):
        assert [row.text[start:end] for start, end in row.gold] == ["I was charged twice"]
    (row, *_) = (r for r in corpus_of(TICKETS, marked=CASES / name)[0].train if r.marked)
    assert [row.text[start:end] for start, end in row.marked] == ["I was charged twice"]


def test_a_spans_text_wins_at_the_place_that_was_meant():
    text = "😡" * 8 + " bad, so bad"
    assert gold_spans(text, [{"start": 17, "end": 20, "text": "bad"}]) == [(17, 20)]
    assert gold_spans(text + "!", [{"start": 17, "end": 21, "text": "bad,"}]) == [(9, 13)]
    assert gold_spans(text, [{"startOffset": 25, "endOffset": 28, "text": "bad"}]) == [(17, 20)]
    with pytest.raises(ValueError, match="'good', which is not in the text"):
        gold_spans(text, [{"start": 9, "end": 12, "text": "good"}])


def test_erasers_queries_need_no_flag():
    assert corpus_of(CASES / "eraser-queries/train.jsonl")[1].query == "query"


def test_eraser_cuts_tokens_at_the_space_alone():
    evidence = [[{"docid": "a", "start_token": 2, "end_token": 4}]]
    line = json.dumps({"annotation_id": "a", "classification": "NEG", "evidences": evidence})
    row = annotation(line, lambda _: "10\xa0000 a\tb \xa0\nvery dull film")
    assert [row["text"][start:end] for start, end in row["gold"]] == ["very dull"]


@pytest.mark.parametrize("rationale", [{"rationale": None}, {"rationale": []}, {}])
def test_a_correction_of_a_label_alone_fixes_it_and_teaches_no_words(tmp_path, rationale):
    data = tmp_path / "data.csv"
    data.write_text(f"{TICKETS.read_text()}{CHARGED},billing\n{CHARGED},login\n")
    for labels in (["login"], ["delivery", "login"], ["login", "login"], ["login", "billing"]):
        fixes = [{"text": CHARGED, "label": label} | rationale for label in labels]
        rows, _ = rows_and_left_out(data, marked=json_lines(tmp_path / "fixes.jsonl", fixes))
        assert [(r.label, r.marked) for r in rows if r.text == CHARGED] == [(labels[-1], [])]


def test_a_marked_file_with_an_unknown_column_and_no_rationale_stops(tmp_path):
    rows = [{"text": CHARGED, "label": "login", "words": "twice"}]
    with pytest.raises(UserError, match="Call it rationale"):
        corpus_of(TICKETS, marked=json_lines(tmp_path / "a.jsonl", rows))


@pytest.mark.parametrize("encoding", ["cp852", "utf-8", "utf-16"])
def test_a_named_encoding_holds_for_the_other_files_unless_they_are_unicode(tmp_path, encoding):
    rows = [["text", "label", "rationale"], ["łza", "login", "łza"]]
    (other := tmp_path / "a.csv").write_bytes(delimited(rows).encode(encoding))
    corpus, _ = corpus_of(TICKETS, encoding="cp852", test=other, marked=other)
    assert corpus.test[0].text == corpus.train[-1].text == "łza"
