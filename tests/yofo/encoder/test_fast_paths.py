"""Each fast path against the plain one, and a training step that never waits for its device."""

import json
import os
import subprocess
import sys
import traceback

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

from tests.helpers.networks import SHAPES, close
from tests.helpers.tiny import TEXTS, as_model, backward, halving_network, lively_network, make_job
from yofo import Rationalizer, UserError
from yofo.encoder.kept import train_on_kept
from yofo.encoder.pretrained import load_pretrained
from yofo.methods.inference import predict
from yofo.runtime.layers import blocks, open_session
from yofo.runtime.lexicon import Lexicon
from yofo.runtime.text import sentences
from yofo.saving.folder import save_model
from yofo.saving.graph import layers_graph
from yofo.text.batch import Batch
from yofo.training.loop import Trainer
from yofo.training.world import World

MODELS = SHAPES | {
    "sentence teacher": {"recipe": "sentence", "teacher": True},
    "words in sentences": {"context": "sentence", "unit": "word"},
}
OTHER_PARTS = {name: {"selector": name} for name in ("tr-bert", "power-bert", "ltp")} | {
    "mgr": {"method": "mgr", "reader": "transformer"},
    "word": {"recipe": "word"},
}


def untrained(encoder, model):
    job = make_job(encoder, **MODELS[model])
    return job, (lively_network if model.startswith("sentence") else halving_network)(job)


TRAINED = {name: SHAPES[name] for name in ("stable", "gradual", "words", "windows")} | {
    "gradual, rough": SHAPES["gradual"] | {"gate_smoothing": 1},
    **{
        name: SHAPES["gradual"] | {"selector": name, "sparsity": 0.3}
        for name in ("tr-bert", "power-bert", "ltp")
    },
}


@pytest.mark.parametrize("recomputed", [False, True])
@pytest.mark.parametrize("model", TRAINED)
def test_training_on_the_kept_tokens_gives_the_plain_gradient(
    encoder, model, recomputed, monkeypatch
):
    job, calls, results = make_job(encoder, dropout=0, **TRAINED[model]), [], []
    monkeypatch.setattr(
        "yofo.encoder.encoder.train_on_kept",
        lambda *given: calls.append(1) or train_on_kept(*given),
    )
    monkeypatch.setattr("yofo.encoder.encoder._STORED_TOKENS", 0 if recomputed else 10**6)
    for share in (0, 1):
        assert not calls
        monkeypatch.setattr("yofo.encoder.encoder._MOSTLY_KEPT", share)
        trainer = Trainer(job, None)
        terms = backward(trainer, list(range(8)), 0.9, 0)
        results.append([terms["loss"], *(p.grad for p in trainer.method.parameters())])
    assert calls
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("activation", ["gelu", "gelu_new", "relu"])
@pytest.mark.parametrize("model", ["stable", "sentence teacher"])
@torch.no_grad()
def test_int8_gives_about_the_frozen_layers_output(encoder, model, activation):
    job, network = untrained(encoder, model)
    for layer in network.encoder.layers:
        layer.activation = activation
    batch, layers = Batch.of(job.dev.texts[:1]), network.encoder.layers
    rows = batch.longest_first[:1]  # a block has no padding
    hidden = network.encoder.embeddings(batch.ids[rows])
    plain = network.encoder.run(range(len(layers)), hidden, batch.real[rows])
    weights = {name: w.numpy() for name, w in network.state_dict().items()}
    config = network.config.model_dump() | {"activation": activation}
    session = open_session(*layers_graph(weights, config, [len(layers)], int8=True))
    int8 = torch.from_numpy(session.run(None, {"hidden": hidden.numpy()})[0])
    assert 0 < (int8 - plain).norm() < 0.05 * plain.norm()


@pytest.mark.parametrize("model", ["stable", "paper", "gradual", "windows", "gate on top"])
def test_a_long_text_in_parts_equals_it_whole(encoder, model, monkeypatch):
    job = make_job(encoder, **MODELS[model] | {"long_texts": "windows", "max_length": 16})
    network, text = halving_network(job), job.dev.texts[:1]
    assert len(text[0].windows) > 2
    ((whole,),) = predict(network, text)
    monkeypatch.setattr("yofo.methods.heads._PART_TOKENS", 32)
    ((parts,),) = predict(network, text)
    close(parts.logits, whole.logits)
    close(parts.word_scores, whole.word_scores)
    assert (parts.drop_layers == whole.drop_layers).all()


@given(st.lists(st.integers(1, 400), min_size=1, max_size=60))
def test_int8s_blocks_hold_each_window_once_within_their_limit(lengths):
    planned = [(rows.tolist(), length) for rows, length in blocks(lengths)]
    assert sorted((row, n) for rows, n in planned for row in rows) == list(enumerate(lengths))
    assert all(len(rows) == 1 or len(rows) * length <= 256 for rows, length in planned)


_SIGNS = [*':-.!)],"。  \n', "a", "Cons", "Mr.", "B.", "1.", "很好很好很", "pool.The", "x" * 40]


@given(st.lists(st.sampled_from(_SIGNS), max_size=60).map("".join))
def test_trying_the_words_near_a_sign_cuts_like_trying_all(text):
    quick = sentences.sentence_edges(text, 9)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sentences, "_possible_starts", lambda _, spans: range(1, len(spans)))
        assert quick.tolist() == sentences.sentence_edges(text, 9).tolist()


def test_texts_are_tokenised_together_as_they_are_alone(encoder):
    job = make_job(encoder, recipe="sentence", max_length=12)
    splitter = job.settings.splitter(load_pretrained(encoder).tokenizer, job.config)
    texts = ["", " \n", *TEXTS] * 3

    def content(pieces):
        return [(window.ids.tolist(), window.words.tolist()) for window in pieces.windows]

    alone = [content(*splitter.split([text])) for text in texts]
    assert list(map(content, splitter.split(texts))) == alone


@pytest.mark.parametrize("recipe", ["word", "sentence"])
def test_int8_keeps_about_the_same_words(encoder, recipe):
    model = as_model(lively_network(make_job(encoder, recipe=recipe)))
    int8, exact = (
        [one.aspects["service"] for one in Rationalizer(model, backend).explain(TEXTS[:32])]
        for backend in ("int8", "float32")
    )
    pairs = list(zip(int8, exact, strict=True))
    assert np.concatenate([np.equal(a.drop_layers, b.drop_layers) for a, b in pairs]).mean() > 0.9
    alike = [abs(a.probability - b.probability) for a, b in pairs if a.drop_layers == b.drop_layers]
    assert 0 < np.median(alike) < 0.05


def test_int8_keeps_the_certificate(sentence_folder):
    """One scale for a batch would let dropped sentences and other texts change a prediction."""
    model = Rationalizer.from_pretrained(sentence_folder, backend="int8")
    for explanation in model.explain(TEXTS[:20]):
        answer = explanation.aspects["service"]
        kept = " ".join(explanation.text[span.start : span.end] for span in answer.spans)
        (alone,) = model.explain(kept, sparsity=1)
        assert alone.aspects["service"].probabilities == pytest.approx(
            answer.probabilities, abs=1e-4
        )


@pytest.fixture(scope="module")
def sentence_folder(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sentence") / "model"
    save_model(folder, as_model(lively_network(make_job(encoder, recipe="sentence"))))
    return folder


def explained_by_command(folder, home, backend, prelude=""):
    program = f"import sys; {prelude}from pipeline.cli import main; main()"
    command = ["explain", folder, TEXTS[0], "--backend", backend, "--format", "jsonl"]
    environment = os.environ | {"HOME": str(home)}
    return subprocess.run(
        [sys.executable, "-c", program, *command], capture_output=True, text=True, env=environment
    )


def test_the_command_and_python_choose_the_same_backend(sentence_folder, tmp_path):
    int8, exact = (
        Rationalizer.from_pretrained(sentence_folder, backend=name).explain(TEXTS[0])[0].to_dict()
        for name in ("int8", "float32")
    )
    assert (
        json.loads(explained_by_command(sentence_folder, tmp_path, "int8").stdout) == int8 != exact
    )
    assert not list(tmp_path.iterdir())  # where ONNX Runtime's telemetry would keep an identifier


@pytest.mark.parametrize("backend", ["auto", "int8"])
def test_the_command_explains_without_torch(sentence_folder, tmp_path, backend):
    barred = "sys.modules.update(torch=None, transformers=None); "
    done = explained_by_command(sentence_folder, tmp_path, backend, barred)
    assert json.loads(done.stdout)["text"] == TEXTS[0], done.stderr


def test_a_lexicon_computes_each_word_once_until_it_is_full(monkeypatch):
    monkeypatch.setattr("yofo.runtime.lexicon._MOST_WORDS", 3)
    computed = []
    lexicon = Lexicon(lambda words: computed.extend(words) or np.array([[len(w)] for w in words]))
    for words in (["a", "bb", "a"], ["bb", "ccc", "dddd"], ["a", "dddd"], ["eeeee", "a"]):
        assert lexicon(words)[:, 0].tolist() == list(map(len, words))
    assert computed == ["a", "bb", "ccc", "dddd", "eeeee", "a"]


def test_a_model_in_int8_saves_its_own_weights(sentence_folder, tmp_path):
    model = Rationalizer.from_pretrained(sentence_folder, backend="int8")
    model.explain(TEXTS[0])
    model.save_pretrained(tmp_path / "copy")
    saved = [(f / "model.safetensors").read_bytes() for f in (sentence_folder, tmp_path / "copy")]
    assert saved[0] == saved[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"backend": "int4"}, "Did you mean int8"), ({"backend": "int8", "device": "cuda"}, "a CPU")],
)
def test_a_backend_that_cannot_be_had_is_refused(sentence_folder, options, message):
    with pytest.raises(UserError, match=message):
        Rationalizer.from_pretrained(sentence_folder, **options)


class Copies(TorchDispatchMode):
    """Notes each operation that takes a host tensor to the device and would wait for it.

    It takes meta for CUDA, where `send` does not wait.
    """

    def __init__(self):
        super().__init__()
        self.waits = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        given = [t for t in torch.utils._pytree.tree_leaves(args) if isinstance(t, torch.Tensor)]
        crosses = getattr(result, "is_meta", False) and any(t.is_cpu and t.ndim for t in given)
        if crosses and not any(frame.name == "send" for frame in traceback.extract_stack()):
            self.waits.append(operation)
        return result


@pytest.mark.parametrize("model", MODELS | OTHER_PARTS)
def test_a_training_step_never_waits_for_its_device(encoder, model, monkeypatch):
    """The meta device has shapes and no values, so whatever reads a value back raises."""
    autocast = torch.autocast
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: autocast("cpu", enabled=False))
    job = make_job(encoder, **(MODELS | OTHER_PARTS)[model])
    trainer = Trainer(job, None, world=World(device=torch.device("meta")))
    with Copies() as copies:
        terms = backward(trainer, list(range(8)), 0.5, 0)
        torch.nn.utils.clip_grad_norm_(trainer.method.parameters(), 1.0)
    assert terms["loss"].is_meta
    assert copies.waits == []


def test_a_model_whose_words_do_not_vote_answers_in_float32_and_says_so(model_folder, caplog):
    int8, exact = (
        Rationalizer.from_pretrained(model_folder, backend=b) for b in ("int8", "float32")
    )
    assert int8.explain(TEXTS[:4]) == exact.explain(TEXTS[:4])
    assert "runs in float32" in caplog.text
