"""Encoders other than BERT's kin, and what an encoder's files say of its use."""

import json
import shutil

import pytest
import torch
import transformers

from tests.tiny import (
    ROWS,
    TEXTS,
    dataset,
    fit,
    make_job,
    of_preset,
    save_encoder,
    starting_point,
    tiny_settings,
)
from yofo import Rationalizer, UserError
from yofo.run.checks import check_fit, check_tokenizers
from yofo.text.batch import Batch

KINDS = ("deberta-v2", "electra", "camembert", "mpnet", "modernbert")


@pytest.fixture(scope="module", params=KINDS)
def other(request, tmp_path_factory):
    return save_encoder(tmp_path_factory.mktemp(request.param), request.param)


def stock_output(folder, texts):
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(texts, return_tensors="pt")
    model = transformers.AutoModel.from_pretrained(folder)
    return model(inputs["input_ids"]).last_hidden_state[0]


@pytest.mark.parametrize(
    "options",
    [{"recipe": "word"}, {"recipe": "word", "k": 0}, {"recipe": "sentence", "reader_epochs": 1}],
)
def test_it_trains_and_its_model_needs_nothing_but_its_folder(other, options, tmp_path):
    own = shutil.copytree(other, tmp_path / "encoder")
    settings = tiny_settings(str(own), epochs=1, **options)
    settings.check()
    model = Rationalizer(fit(dataset(ROWS[:40]), dataset(ROWS[40:60]), settings))
    model.save_pretrained(tmp_path / "model")
    shutil.rmtree(own)
    loaded = Rationalizer.from_pretrained(tmp_path / "model")
    assert loaded.explain(TEXTS[:4]) == model.explain(TEXTS[:4])
    (alone,), (among, *_) = loaded.explain(TEXTS[0]), loaded.explain(TEXTS[:4])
    assert alone.aspects["service"].probability == pytest.approx(
        among.aspects["service"].probability, abs=1e-4
    )


@torch.no_grad()
def test_a_sentences_vector_is_that_of_transformers(other):
    job = make_job(other, recipe="sentence", teacher=True)
    splitter = job.settings.splitter(starting_point(job.settings).tokenizer, job.config)
    batch = Batch.of(splitter.split(["the soup was good", "a"]))
    found = job.new_method().eval().frozen_output(batch)[0]
    expected = stock_output(other, ["the soup was good"]).mean(0)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


@torch.no_grad()
def test_the_prefix_and_the_pooling_are_those_that_the_files_name(encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "encoder")
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    prompts = {"prompts": {"query": "query: ", "passage": "passage: "}}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    job = make_job(str(folder), recipe="sentence", teacher=True)
    splitter = job.settings.splitter(starting_point(job.settings).tokenizer, job.config)
    (text,) = splitter.split(["the soup"])
    found = job.new_method().eval().frozen_output(Batch.of([text]))[0]
    torch.testing.assert_close(
        found, stock_output(folder, ["query: the soup"])[0], atol=1e-4, rtol=0
    )
    assert text.windows[0].words.tolist()[-3:] == [0, 1, -1]


def test_a_recipe_that_masks_attention_refuses_other_architectures(tmp_path):
    folder = save_encoder(tmp_path, "electra")
    with pytest.raises(UserError, match=r"'electra'.*word and sentence"):
        tiny_settings(folder).check()
    with pytest.raises(UserError, match="frozen all or none"):
        tiny_settings(folder, recipe="word", frozen_layers=1).check()


def test_a_tokenizer_without_offsets_is_refused(encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "copy", ignore=shutil.ignore_patterns("tok*"))
    (folder / "vocab.txt").write_text("a 1\nb 1\n")
    (folder / "bpe.codes").write_text("#version: 0.2\na b 1\n")
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "BertweetTokenizer"}')
    params = of_preset("demo", "word", [f"train.encoder={folder}", "retrain.skip=true"])
    check_fit(params)
    with pytest.raises(UserError, match="not a fast one"):
        check_tokenizers(params)
