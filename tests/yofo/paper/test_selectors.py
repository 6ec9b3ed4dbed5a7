import math

import pytest
import torch

from tests.helpers.networks import close
from tests.helpers.tiny import backward, make_job, masks
from yofo.encoder.layer import masked_attention
from yofo.methods.criterion import Criterion, Labels
from yofo.methods.inference import predict
from yofo.methods.protocol import Output, Selection
from yofo.paper.selectors.attention import received_attention
from yofo.paper.selectors.registry import SELECTORS
from yofo.paper.selectors.selector import GateInput
from yofo.targets import OneClass
from yofo.text.batch import Batch
from yofo.training.loader import Loader
from yofo.training.loop import Trainer

GRADUAL = {"k": 1, "d": 2, "decay": "linear", "frozen_layers": 0, "gate_smoothing": 3}


@pytest.mark.parametrize("mask", ["renormalised", "post_softmax", "zeroed"])
@pytest.mark.parametrize("selector", SELECTORS)
def test_each_selector_trains_and_holds_its_share(encoder, selector, mask):
    job = make_job(encoder, selector=selector, mask=mask, sparsity=0.3, epochs=2, **GRADUAL)
    outcome = Trainer(job, None).run()
    assert outcome.chosen["sparsity"] == pytest.approx(0.3, abs=0.03)
    network, texts = job.new_method(outcome.chosen_weights), job.dev.texts[:6]
    for text, (among,) in zip(texts, predict(network, texts), strict=True):
        ((alone,),) = predict(network, [text])
        assert (alone.kept == among.kept).all()
        close(alone.logits, among.logits)


@torch.no_grad()
def test_received_attention_is_the_layers_own(encoder):
    job = make_job(encoder)
    layer, hidden = job.new_method().encoder.layers[0], torch.randn(1, 6, 32)
    present = torch.tensor([[1.0, 1, 0, 1, 1, 0]])
    query, key = (layer.by_head(project(hidden)) for project in (layer.query, layer.key))
    # With the identity for values, attention gives its own weights.
    weights = masked_attention(
        query, key, torch.eye(6).expand(1, 4, 6, 6), present > 0, None, "renormalised", 0
    )
    expected = weights[0][:, present[0] > 0].mean((0, 1)) * 4
    close(
        received_attention(GateInput(hidden, present[:, None], None, [layer])).exp()[0, 0], expected
    )


def test_power_bert_keeps_each_layers_share_of_each_text_with_no_weights(encoder):
    job = make_job(encoder, selector="power-bert", sparsity=0.2, **GRADUAL)
    network, batch = job.new_method().train(), Batch.of(job.train.texts[:8])
    assert not list(network.gates.parameters())
    for mask, share in zip(masks(network(batch)), (0.6, 0.2), strict=True):
        kept = (mask[:, 0] * batch.droppable).sum(1)
        assert ((kept - share * batch.droppable.sum(1)).abs() <= 1).all()


def test_ltp_learns_its_threshold_under_a_soft_mask_and_then_turns_hard(encoder):
    job = make_job(encoder, selector="ltp", sparsity=0.05)
    trainer = Trainer(job, None)
    network, batch = trainer.method.train(), Batch.of(job.train.texts[:8])
    soft, hard = (masks(network(batch)) for network.gates["2"].progress in (0.4, 0.6))
    assert len(soft.unique()) > 50
    assert hard.unique().tolist() == [0, 1]
    backward(trainer, list(range(8)), 0.0, 0)
    assert network.gates["2"].threshold.grad < 0  # too much is kept, so it rises


def test_a_soft_mask_scales_attention_before_it_is_renormalised():
    query, key, value = torch.randn(3, 1, 2, 4, 8)
    mask, real = torch.tensor([[1.0, 0.25, 0.5, 0]]), torch.tensor([[True, True, True, False]])
    weights = (query @ key.mT / 8**0.5).softmax(-1) * mask
    expected = weights / weights.sum(-1, keepdim=True) @ value
    close(masked_attention(query, key, value, real, mask, "soft", 0.0), expected)


def test_the_label_reaches_tr_berts_policy_by_reinforce_alone(encoder):
    job = make_job(encoder, selector="tr-bert")
    network = job.new_method().train()
    [(batch, criterion)] = Trainer(job, None).stepper.load(Loader(job.train), list(range(8)), 0)
    output, policy = network(batch), network.gates["2"]
    through_mask, by_reward = (
        torch.autograd.grad(value, policy.inner.weight, allow_unused=True, retain_graph=True)[0]
        for value in (output.logits[0].sum(), policy.own_loss(output, batch, criterion))
    )
    assert through_mask is None
    assert by_reward.abs().sum() > 0


def test_reinforce_favours_the_choices_that_did_better_than_the_batch(encoder):
    job = make_job(encoder, selector="tr-bert")
    batch = Batch.of(job.train.texts[:2])
    scores = torch.zeros(2, 1, batch.ids.shape[1], requires_grad=True)
    logits = torch.tensor([[math.log(3), 0], [math.log(3), 0]])
    output = Output([logits], [Selection(2, batch.real[:, None].float(), scores)])
    criterion = Criterion(
        Labels(torch.eye(2)[:, None], torch.ones(2, 1), None), [OneClass(("no", "yes"))]
    )
    job.new_method().gates["2"].own_loss(output, batch, criterion).backward()
    # Each token was kept at even odds, where its log-probability has a slope of 1/2.
    assert scores.grad[:, 0, 1].tolist() == pytest.approx([-math.log(3) / 8, math.log(3) / 8])


@torch.no_grad()
def test_zeroed_states_hide_a_tokens_content_and_still_draw_attention(encoder):
    layer = make_job(encoder).new_method().eval().encoder.layers[0]
    hidden, real = torch.randn(1, 5, 32), torch.ones(1, 5, dtype=torch.bool)
    mask = torch.tensor([[1.0, 0, 1, 0, 1]])
    zeroed = layer(hidden, real, mask, "zeroed")
    close(zeroed, layer(hidden * mask[..., None], real))
    assert (zeroed - layer(hidden, real, mask, "renormalised"))[:, 0].abs().max() > 1e-2
