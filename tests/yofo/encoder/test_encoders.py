"""Encoders other than BERT's kin, and what an encoder's files say of its use."""

import hashlib
import io
import json
import re
import shutil
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest
import torch
import transformers
from huggingface_hub import constants, hf_hub_download
from safetensors.torch import load_file, save_file

from tests.helpers.tiny import (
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
from yofo.encoder.hub import encoder_config
from yofo.encoder.language import reading_lines
from yofo.encoder.pretrained import load_pretrained, load_tokenizer
from yofo.run.checks import check_fit, check_tokenizers
from yofo.text.batch import Batch

KINDS = ("deberta-v2", "electra", "camembert", "mpnet", "modernbert", "longformer", "squeezebert")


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
    copied = shutil.copytree(other, tmp_path / "encoder")
    settings = tiny_settings(str(copied), epochs=1, **options)
    settings.check()
    model = Rationalizer(fit(dataset(ROWS[:40]), dataset(ROWS[40:60]), settings))
    model.save_pretrained(tmp_path / "model")
    shutil.rmtree(copied)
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
    vector = job.new_method().eval()._sentence_vectors(batch)[0]
    expected = stock_output(other, ["the soup was good"]).mean(0)
    torch.testing.assert_close(vector, expected, atol=1e-4, rtol=0)


@torch.no_grad()
def test_the_prefix_and_the_pooling_are_those_that_the_files_name(encoder, tmp_path):
    prompts = {"query": "query: ", "passage": "passage: "}
    folder = with_prompts(encoder, tmp_path / "copy", prompts=prompts, default_prompt_name="query")
    job = make_job(str(folder), recipe="sentence", teacher=True)
    splitter = job.settings.splitter(starting_point(job.settings).tokenizer, job.config)
    (text,) = splitter.split(["the soup"])
    vector = job.new_method().eval()._sentence_vectors(Batch.of([text]))[0]
    torch.testing.assert_close(
        vector, stock_output(folder, ["query: the soup"])[0], atol=1e-4, rtol=0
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


def with_prompts(encoder, folder, **described):
    folder = shutil.copytree(encoder, folder)
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    (folder / "config_sentence_transformers.json").write_text(json.dumps(described))
    return folder


@pytest.mark.parametrize(
    ("prompts", "default", "prefix"),
    [
        ({"query": "query: ", "document": ""}, None, ""),
        ({"query": "query: ", "document": "passage: "}, "document", "passage: "),
        ({"query": "query: ", "Classification": "classify: "}, None, "classify: "),
    ],
)
def test_a_prompt_for_search_is_no_prefix(encoder, tmp_path, prompts, default, prefix):
    folder = with_prompts(encoder, tmp_path / "copy", prompts=prompts, default_prompt_name=default)
    assert encoder_config(str(folder)).prefix == prefix


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("convbert", {}, "reads the padding"),
        ("fnet", {}, "reads the padding"),
        ("xmod", {}, "language unknown"),
        ("gpt2", {}, "both directions"),
        ("bert", {"is_decoder": True}, "both directions"),
        ("bart", {}, "a decoder too"),
        ("vit", {}, "vocab_size"),
    ],
)
def test_an_unfit_architecture_is_refused_before_its_weights_are_needed(
    tmp_path, kind, options, cause
):
    sizes = {"hidden_size": 32, "num_attention_heads": 4}
    transformers.AutoConfig.for_model(kind, **sizes, **options).save_pretrained(tmp_path)
    with pytest.raises(UserError, match=f"'{kind}', no encoder.*{cause}.*Choose"):
        check_fit(of_preset("demo", "word", [f"train.encoder={tmp_path}"]))


def test_the_trial_is_repeated_with_the_encoders_own_weights(tmp_path):
    folder = save_encoder(tmp_path, "electra")
    weights = load_file(path := tmp_path / "model.safetensors")
    save_file({key: w * (".value." not in key) for key, w in weights.items()}, path)
    assert encoder_config(folder).stock
    with pytest.raises(UserError, match="does not read in both directions"):
        load_pretrained(folder)


def test_the_trial_leaves_the_callers_random_numbers_alone(tmp_path):
    folder, before = save_encoder(tmp_path, "ernie"), torch.get_rng_state()
    encoder_config(folder)
    assert torch.equal(torch.get_rng_state(), before)


class Hub(SimpleHTTPRequestHandler):
    """Serves a folder as the hub serves a model. `server.failing` maps a file to its answer."""

    def send_head(self):
        file = re.sub(".*/resolve/[^/]+/|^/", "", self.path)
        path = self.server.folder / file
        usual = (200, None) if path.is_file() else (404, self.server.absence_code)
        status, code = self.server.failing.get(file, usual)
        content = path.read_bytes() if status == 200 else b""
        self.send_response(status)
        self.send_header("Content-Length", len(content))
        if status == 200 or code:
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha1(content).hexdigest())
            self.send_header("X-Error-Code", code or "")
        self.end_headers()
        return io.BytesIO(content)


@pytest.fixture
def hub(encoder, tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        prompts = {"prompts": {"classification": "classify: "}}
        server.folder = with_prompts(encoder, tmp_path / "served", **prompts)
        server.failing, server.absence_code = {}, "EntryNotFound"
        # The client has already read HF_ENDPOINT and the others into these.
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr("time.sleep", lambda seconds: None)  # between its retries
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def usage():
    config = encoder_config("some/encoder")
    return config.prefix, config.pooling


@pytest.mark.parametrize("file", ["config_sentence_transformers.json", "1_Pooling/config.json"])
@pytest.mark.parametrize("answer", [(503, None), (403, None), (404, "RepoNotFound")])
def test_a_failed_download_is_not_taken_for_a_file_that_does_not_exist(hub, file, answer):
    hub.failing[file] = answer
    with pytest.raises(UserError, match=f"its {file} could not be fetched"):
        usage()
    hub.failing.clear()
    assert usage() == ("classify: ", "cls")


@pytest.mark.parametrize("file", ["config.json", "model.safetensors"])
def test_a_gated_encoder_asks_for_a_login(hub, file):
    hub.failing[file] = (401, "GatedRepo")
    with pytest.raises(UserError, match=r"is gated.*hf auth login"):
        load_pretrained("some/encoder")


@pytest.mark.parametrize("absence_code", ["EntryNotFound", None], ids=["hub", "mirror"])
def test_what_was_fetched_once_needs_no_connection(hub, absence_code):
    hub.absence_code = absence_code
    (hub.folder / "config_sentence_transformers.json").unlink()
    assert usage() == ("", "cls")
    hub.shutdown()
    hub.server_close()
    assert usage() == ("", "cls")


def test_only_offline_mode_takes_the_cache_for_all_there_is(hub, monkeypatch):
    hf_hub_download("some/encoder", "config.json")
    hub.shutdown()
    hub.server_close()
    with pytest.raises(UserError, match=r"Check the connection.*HF_HUB_OFFLINE=1"):
        usage()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert usage() == ("", "mean")
    with pytest.raises(UserError, match="not in the cache, and HF_HUB_OFFLINE is set"):
        encoder_config("another/encoder")


def test_a_tokenizer_keeps_its_settings_when_the_cache_has_only_its_vocabulary(hub):
    path = hub.folder / "tokenizer_config.json"
    cased = {"tokenizer_class": "BertTokenizer", "do_lower_case": False}
    path.write_text(json.dumps(json.loads(path.read_text()) | cased))
    encoder_config("some/encoder")
    reading_lines(TEXTS, "some/encoder")  # it fetches tokenizer.json alone
    assert load_tokenizer("some/encoder").normalizer.normalize_str("Beer") == "Beer"
