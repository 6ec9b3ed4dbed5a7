import json
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from tests.helpers.networks import SHAPES, close
from tests.helpers.tiny import ASPECT, LAYERS, TEXTS, halving_network, make_job, masks
from yofo import UserError
from yofo.encoder.layer import masked_attention
from yofo.encoder.pretrained import load_pretrained
from yofo.methods.inference import KEPT, predict
from yofo.methods.protocol import Aspect
from yofo.paper.gating import gumbel_keep, hann_smooth
from yofo.paper.model import Yofo, target_share
from yofo.text.batch import Batch


@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert"])
@pytest.mark.parametrize("mask", ["post_softmax", "renormalised"])
@torch.no_grad()
def test_keeping_everything_equals_the_stock_forward_pass(encoders, kind, mask):
    job = make_job(encoders[kind], recipe="paper", frozen_layers=0, mask=mask, gate_bias=100.0)
    network = job.new_method().eval()
    batch = Batch.of(job.train.texts[:6])
    output = network(batch)

    tokenizer = transformers.AutoTokenizer.from_pretrained(encoders[kind])
    inputs = tokenizer(TEXTS[:6], padding=True, return_tensors="pt")
    stock = transformers.AutoModel.from_pretrained(encoders[kind])(**inputs).last_hidden_state
    assert len(output.selections) == LAYERS
    assert not batch.real.all()
    close(network.encoder(batch)[batch.real], stock[batch.real])
    close(output.logits[0], network.heads[0](stock[:, 0]))


@pytest.mark.parametrize("shape", ["stable", "gradual", "words", "windows"])
@torch.no_grad()
def test_masking_equals_removing(encoder, shape):
    job = make_job(encoder, dropout=0, **SHAPES[shape])
    network, batch = halving_network(job), Batch.of(job.train.texts[:8])
    widths, network.encoder.reads_dropped = [], range(LAYERS + 1)
    network.encoder.layers[-1].register_forward_hook(lambda _, __, out: widths.append(out.shape[1]))
    network.encoder.train()  # it removes tokens at inference alone
    masked = network(batch)
    removed = network.eval()(batch)
    close(masked.logits[0], removed.logits[0])
    assert torch.equal(masks(masked), masks(removed))
    assert widths == [batch.ids.shape[1], masks(removed)[-1].sum(-1).max()]
    assert (
        masked.logits[0] - network(batch, mask=batch.real[:, None]).logits[0]
    ).abs().max() > 1e-2


@pytest.mark.parametrize("form", ["post_softmax", "renormalised"])
def test_masked_attention_follows_its_formula(form):
    torch.manual_seed(0)
    query, key, value = 2 * torch.randn(3, 1, 4, 6, 8)
    mask = torch.tensor([[1.0, 0, 1, 0, 0, 1]], requires_grad=True)

    def by_formula(mask):
        weights = (query @ key.mT / 8**0.5).softmax(-1) * mask[:, None, None]
        return (
            weights / weights.sum(-1, keepdim=True) if form == "renormalised" else weights
        ) @ value

    attended = masked_attention(
        query, key, value, torch.ones(1, 6, dtype=torch.bool), mask, form, 0.0
    )
    close(attended, by_formula(mask))
    # A dropped token's gradient is exactly what taking it back would change.
    (gradient,) = torch.autograd.grad(attended.mean(), mask)
    for dropped in (1, 3, 4):
        close(gradient[0, dropped], (by_formula(mask + torch.eye(6)[dropped]) - attended).mean())


@pytest.mark.parametrize("shape", SHAPES)
def test_a_texts_result_does_not_depend_on_its_batch(encoder, shape):
    job = make_job(encoder, **SHAPES[shape])
    network, texts = halving_network(job), job.dev.texts[:10]
    together = predict(network, texts)
    for text, (in_batch,) in zip(texts, together, strict=True):
        ((alone,),) = predict(network, [text])
        close(alone.logits, in_batch.logits)
        close(alone.word_scores, in_batch.word_scores)
        assert (alone.drop_layers == in_batch.drop_layers).all()


@pytest.mark.parametrize("training", [True, False])
def test_masks_are_hard_and_cumulative_and_keep_cls(encoder, training):
    job = make_job(encoder, recipe="paper")
    batch = Batch.of(job.train.texts[:8])
    kept = masks(halving_network(job).train(training)(batch))[:, :, 0]
    assert set(kept.unique().tolist()) == {0, 1}
    assert (kept.diff(dim=0) <= 0).all()
    assert (kept.sum((1, 2)).diff() < 0).all()
    assert kept[:, :, 0].all()
    assert not kept[:, ~batch.real].any()


def test_gates_with_nothing_more_to_drop_start_open(encoder):
    job = make_job(encoder, recipe="paper", k=1, d=2, gate_bias=0.0)
    batch = Batch.of(job.train.texts[:8])
    output = job.new_method()(batch)
    starts = [round(one.scores[:, 0][batch.droppable].mean().item()) for one in output.selections]
    assert starts == [0, 0, 0, 20]


def test_drop_layers_and_scores_agree_with_the_gates(encoder):
    job = make_job(encoder, **SHAPES["gradual"])
    readings = [reading for (reading,) in predict(halving_network(job), job.dev.texts)]
    assert {layer for r in readings for layer in r.drop_layers.tolist()} == {2, 3, 4, KEPT}
    passed = [r for r in readings if r.word_scores.max() > 0.5]  # any other keeps its best word
    assert len(passed) > len(readings) / 2
    assert all(((r.word_scores > 0.5) == r.kept).all() for r in passed)


def test_a_word_gate_never_splits_a_word(encoder):
    job = make_job(encoder, unit="word", gate_smoothing=1)
    batch = Batch.of(job.train.texts[:16])
    mask = halving_network(job).train()(batch).selections[0].mask[:, 0]
    same_word = (batch.words.diff() == 0) & (batch.words[:, 1:] >= 0)
    assert same_word.sum() > 20
    assert not mask.diff()[same_word].any()
    assert mask.diff()[~same_word].any()


def test_aspects_have_their_own_masks_and_heads_in_one_pass(encoder):
    job = make_job(encoder, **SHAPES["gate on top"])
    aspects = (ASPECT, Aspect(name="topic", classes=("a", "b", "c")))
    network = Yofo(job.settings, job.config, aspects)
    network.encoder.load_state_dict(job.encoder_weights)
    output = network(Batch.of(job.train.texts[:4]))
    assert [tuple(logits.shape) for logits in output.logits] == [(4, 2), (4, 3)]
    assert not torch.equal(*masks(output)[0].unbind(1))
    with pytest.raises(ValueError, match="gate after the last layer"):
        Yofo(make_job(encoder).settings, job.config, aspects)


def test_the_gumbel_gate_keeps_with_the_sigmoids_chance():
    torch.manual_seed(0)
    logits = torch.tensor([-2.0, 0, 1]).repeat(20_000, 1, 1)
    assert gumbel_keep(logits, 1.0, None).mean((0, 1)).tolist() == pytest.approx(
        [0.119, 0.5, 0.731], abs=0.01
    )


def test_smoothing_weighs_present_neighbours_only():
    logits, present = torch.tensor([[[9.0, 3, 0, 6, 9]]]), torch.tensor([[[0.0, 1, 1, 1, 0]]])
    assert hann_smooth(logits, present, 3)[0, 0, 1:4].tolist() == pytest.approx([2, 2.25, 4])


@pytest.mark.parametrize(
    ("decay", "falling"),
    [
        ("cliff", [0.1, 0.1, 0.1, 0.1]),
        ("linear", [0.775, 0.55, 0.325, 0.1]),
        ("exponential", [0.5623, 0.3162, 0.1778, 0.1]),
        ("logarithmic", [0.8394, 0.6480, 0.4111, 0.1]),
    ],
)
def test_decay_values(decay, falling):
    shares = [target_share(layer, k=2, d=4, s=0.1, decay=decay) for layer in range(1, 9)]
    assert shares == pytest.approx([1, 1, *falling, 0.1, 0.1], abs=5e-5)


def test_another_architecture_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    with pytest.raises(UserError, match=r"'gpt2', no encoder"):
        load_pretrained(str(tmp_path))


def test_an_encoder_with_missing_weights_is_refused(encoder, tmp_path):
    path = Path(shutil.copytree(encoder, tmp_path / "copy"), "model.safetensors")
    save_file({name: w for name, w in load_file(path).items() if ".3." not in name}, path)
    with pytest.raises(UserError, match=r"no weights for encoder\.layer\.3"):
        load_pretrained(str(path.parent))


def test_an_encoder_without_a_tokenizer_is_refused(encoder, tmp_path):
    shutil.copytree(encoder, tmp_path / "copy", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(UserError, match="tokenizer files"):
        load_pretrained(str(tmp_path / "copy"))
