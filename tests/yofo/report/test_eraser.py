"""ERASER's layout in, and the fields that its scorer reads out."""

import json

import pytest

from pipeline.cli.explain import explain
from tests.helpers.tiny import TEXTS
from yofo import Rationalizer, UserError
from yofo.report.eraser import spellings

DOCS = {"a.txt": TEXTS[0].replace(". ", " .\n"), "b.txt": "", "c.txt": TEXTS[1]}
FAITHFUL = {"comprehensiveness_classification_scores", "sufficiency_classification_scores"}


@pytest.fixture
def movies(tmp_path):
    (tmp_path / "docs").mkdir()
    with (tmp_path / "test.jsonl").open("w") as file:
        for (name, text), label in zip(DOCS.items(), ("NEG", "POS", "POS"), strict=True):
            (tmp_path / "docs" / name).write_text(text)
            evidence = [{"docid": name, "start_token": 0, "end_token": 2}] * bool(text)
            row = {"annotation_id": name, "classification": label, "evidences": [evidence]}
            print(json.dumps(row | {"docids": None, "query": "Is it good?"}), file=file)
    return tmp_path


def test_every_row_has_what_the_scorer_reads(model_folder, movies):
    explain(model_folder, [], movies, None, "eraser", movies / "out.jsonl")
    rows = list(map(json.loads, (movies / "out.jsonl").read_text().splitlines()))
    for row, (name, text) in zip(rows, DOCS.items(), strict=True):
        (rationale,) = row["rationales"]
        assert row["annotation_id"] == rationale["docid"] == name
        assert row["classification"] in row["classification_scores"]
        assert len(rationale["soft_rationale_predictions"]) == len(text.split())
        assert len(rationale["soft_sentence_predictions"]) == len(text.splitlines())
        assert [at["threshold"] for at in row["thresholded_scores"]] == [0.01, 0.05, 0.1, 0.2, 0.5]
        for part in (row, *row["thresholded_scores"]):
            assert all(part[kind].keys() == {"NEG", "POS"} for kind in FAITHFUL)

    words, (rationale,) = DOCS["c.txt"].split(), rows[2]["rationales"]
    hard = rationale["hard_rationale_predictions"]
    kept = {n for span in hard for n in range(span["start_token"], span["end_token"])}
    for kind in FAITHFUL:
        left = " ".join(w for n, w in enumerate(words) if (n in kept) == ("sufficiency" in kind))
        (answer,) = Rationalizer.from_pretrained(model_folder).explain(left)[0].aspects.values()
        assert rows[2][kind]["POS"] == pytest.approx(answer.probabilities["positive"], abs=1e-5)


def test_the_annotations_are_not_overwritten_and_no_document_lies_elsewhere(model_folder, movies):
    with pytest.raises(UserError, match="would replace the input"):
        explain(model_folder, [], movies, None, "eraser", movies / "test.jsonl")
    (movies / "test.jsonl").write_text(
        json.dumps({"annotation_id": "../test.jsonl", "classification": "NEG", "evidences": []})
    )
    with pytest.raises(UserError, match="not in docs/"):
        explain(model_folder, [], movies, None, "eraser", movies / "out.jsonl")


def test_classes_keep_their_names_unless_the_file_plainly_has_others():
    assert spellings(["no", "none"], {"NO", "None", ""}) == {"no": "NO", "none": "None"}
    assert spellings(["negative", "neutral"], {"NE"}) == {n: n for n in ("negative", "neutral")}


def test_a_no_break_space_parts_no_tokens_of_the_results(model_folder, movies):
    (movies / "docs/a.txt").write_text("ten\xa0euros for soup\ncold\ttoo .", encoding="utf-8")
    explain(model_folder, [], movies, None, "eraser", movies / "out.jsonl")
    (rationale,) = json.loads((movies / "out.jsonl").read_text().splitlines()[0])["rationales"]
    assert len(rationale["soft_rationale_predictions"]) == 5
    assert len(rationale["soft_sentence_predictions"]) == 2
