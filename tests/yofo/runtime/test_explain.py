import copy
import json
import pickle
import shutil
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from pipeline.cli.explain import explain
from tests.helpers.commands import run
from tests.helpers.tiny import TEXTS
from yofo import Rationalizer, UserError
from yofo.encoder.pretrained import load_pretrained
from yofo.runtime.text.pieces import PieceSplitter
from yofo.runtime.text.words import spans_to_flags, word_spans

ODD = [
    "the",
    "waiter",
    "café",
    "e\u0301",
    "😀",
    "好吃",
    "[SEP]",
    "\ud800",
    "\x00",
    " ",
    "  ",
    "\n",
    "\u00a0",
    "\t",
]
odd_texts = st.lists(st.sampled_from(ODD), max_size=80).map("".join)


@pytest.fixture(scope="module")
def model(model_folder):
    return Rationalizer.from_pretrained(model_folder)


@given(odd_texts)
def test_spans_are_whole_words_of_the_text_as_given(model, text):
    (explanation,) = model.explain(text)
    answer, words = explanation.aspects["service"], word_spans(text)
    assert explanation.text == text
    kept = spans_to_flags(text, [(span.start, span.end) for span in answer.spans])
    assert kept.tolist() == [layer is None for layer in answer.drop_layers]
    for span in answer.spans:
        first, last = words[:, 0].tolist().index(span.start), words[:, 1].tolist().index(span.end)
        assert span.score == max(answer.word_scores[first : last + 1])


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_each_piece_belongs_to_its_word(encoders, kind):
    tokenizer = load_pretrained(encoders[kind]).tokenizer
    (window,) = PieceSplitter(tokenizer, 64, "windows").split(["  the\n xyzzy  waiter!"])[0].windows
    spelt = ["".join(map(tokenizer.id_to_token, window.ids[window.words == n])) for n in range(3)]
    assert [word.replace("##", "").replace("Ġ", "") for word in spelt] == [
        "the",
        "xyzzy",
        "waiter!",
    ]


@pytest.mark.parametrize(
    "passed_on", [lambda same: same, copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))]
)
def test_a_special_token_in_a_text_is_text(encoder, passed_on):
    splitter = passed_on(PieceSplitter(load_pretrained(encoder).tokenizer, 64, "windows"))
    ids = splitter.split(["a [SEP] b [CLS]"])[0].windows[0].ids.tolist()
    assert ids.count(ids[0]) == ids.count(ids[-1]) == 1


def test_a_special_token_is_text_to_a_unigram_tokenizer_like_xlm_rs():
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    vocabulary = [(one, 0.0) for one in specials] + [(one, -5.0) for one in "▁<>/abdkmnpsu"]
    tokenizer = Tokenizer(models.Unigram(vocabulary, unk_id=3))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.NFKC(), pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer.add_special_tokens(specials)
    (split,) = PieceSplitter(tokenizer, 64, "windows").split([f"a{''.join(specials)} \uff1cs> b"])
    pieces = [tokenizer.id_to_token(number) for number in split.windows[0].ids]
    assert pieces == ["<s>", *f"▁a{''.join(specials)}▁<s>▁b", "</s>"]
    saved = tokenizer.to_str()
    assert PieceSplitter(Tokenizer.from_str(saved), 64, "windows").tokenizer.to_str() == saved


def test_a_long_text_is_read_whole_or_marked_as_cut(encoder, model):
    text, tokenizer = " ".join(TEXTS[:30]), load_pretrained(encoder).tokenizer
    (explanation,) = model.explain(text)
    assert not explanation.truncated
    assert 0 not in explanation.aspects["service"].drop_layers
    whole, cut = (
        PieceSplitter(tokenizer, 64, how).split([text])[0] for how in ("windows", "truncate")
    )
    assert all(32 <= len(window.ids) <= 64 for window in whole.windows)
    assert [i for w in whole.windows for i in w.ids[1:-1]] == tokenizer.encode(text).ids[1:-1]
    assert (cut.truncated, cut.length) == (True, 64)


def test_a_saved_model_answers_the_same(model, tmp_path):
    for _ in range(2):  # the second time over the first
        model.save_pretrained(tmp_path / "copy")
    assert Rationalizer.from_pretrained(tmp_path / "copy").explain(TEXTS[:5]) == model.explain(
        TEXTS[:5]
    )
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]


def test_saving_never_removes_other_files(model, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(UserError, match="other files"):
        model.save_pretrained(tmp_path)


def test_a_changed_weight_is_noticed(model_folder, tmp_path):
    weights = shutil.copytree(model_folder, tmp_path / "m") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"oops")
    with pytest.raises(UserError, match=r"damaged .*not as it was saved"):
        Rationalizer.from_pretrained(tmp_path / "m")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("yofo.json", '{"format_version": 99}', "Upgrade"),
        ("yofo.json", "{", "damaged"),
        ("model.safetensors", "cut", "damaged"),
        ("tokenizer.json", "", "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(model_folder, tmp_path, name, content, message):
    (shutil.copytree(model_folder, tmp_path / "m") / name).write_text(content)
    with pytest.raises(UserError, match=message):
        Rationalizer.from_pretrained(tmp_path / "m")


def test_the_command_writes_one_line_per_row_without_the_pipelines_tools(
    model, model_folder, tmp_path
):
    texts = [TEXTS[0], "", "café 😀", TEXTS[1][:20]]
    (tmp_path / "in.jsonl").write_text("\n\n".join(json.dumps({"text": text}) for text in texts))
    arguments = ["explain", model_folder, "--input", "in.jsonl", "--format", "jsonl"]
    done = run("yofo", *arguments, cwd=tmp_path, PYTHONPROFILEIMPORTTIME="1")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert lines == [explanation.to_dict() for explanation in model.explain(texts)]
    assert set(lines[0]["aspects"]["service"]["spans"][0]) == {"start", "end", "score"}
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "torch" in imported
    assert not imported & {"ray", "prefect", "dvc", "mlflow", "transformers"}


def test_the_library_imports_none_of_the_pipelines_tools():
    script = (
        "import pkgutil, sys, yofo\n"
        "for module in pkgutil.walk_packages(yofo.__path__, 'yofo.'): __import__(module.name)\n"
        "print(*sys.modules)"
    )
    imported = set(run(sys.executable, "-c", script).stdout.split())
    assert "yofo.training.loop" in imported
    assert not imported & {"ray", "prefect", "dvc", "mlflow", "pipeline"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"text": "a"}\n{"text": ', "Line 2 .* not JSON"),
        (b'{"body": "a"}', "no column 'text', only .*body"),
        (b'{"text": "a"}\n["a"]', "not a JSON object"),
        (b'{"text": "a"}\n{"text": ["b"]}', "as a string"),
    ],
)
def test_bad_input_is_named_and_earlier_output_stays(model_folder, tmp_path, content, message):
    (tmp_path / "in").write_bytes(content)
    (tmp_path / "out").write_text("earlier")
    with pytest.raises(UserError, match=message):
        explain(model_folder, [], tmp_path / "in", ["text"], "jsonl", tmp_path / "out")
    assert (tmp_path / "out").read_text() == "earlier"
