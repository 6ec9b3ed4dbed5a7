"""The stored output of the frozen layers."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.helpers.tiny import LAYERS, ROWS, TEXTS, make_job, save_encoder
from yofo.encoder.features import Features, View, encode, plan_shards
from yofo.encoder.layer import Layer
from yofo.encoder.pretrained import load_pretrained
from yofo.runtime.text.pieces import PieceSplitter
from yofo.text.batch import Batch

CPU = torch.device("cpu")
TOP = View(LAYERS, via=2)


def planned(encoder, folder, texts=TEXTS):
    start = load_pretrained(encoder)
    pieces, frozen = (
        PieceSplitter(start.tokenizer, 32, "windows").split(texts),
        start.frozen("float32", CPU),
    )
    return plan_shards([pieces], frozen, folder, pieces), frozen, pieces


@torch.no_grad()
@pytest.mark.parametrize("kind", ["bert", "mpnet"])
def test_each_view_equals_the_layers(kind, tmp_path):
    shards, frozen, pieces = planned(save_encoder(tmp_path / kind, kind), tmp_path)
    encode(shards, frozen, views := [View(2), TOP, TOP._replace(by_window=True)])
    batch = Batch.of([pieces[row] for row in (9, 2, 40)])
    lower, top = frozen.encoder.outputs(batch.ids, batch.real, [2, LAYERS])
    pooled = (top * batch.real[..., None]).sum(1) / batch.real.sum(1, keepdim=True)
    for view, wanted in zip(views, (lower[batch.real], top[batch.real], pooled), strict=True):
        torch.testing.assert_close(
            Features(shards, view).rows(batch.texts), wanted, atol=1e-2, rtol=0
        )


def test_a_file_is_the_same_whatever_was_stored_before_and_no_layer_runs_twice(
    encoder, tmp_path, monkeypatch
):
    at_once, frozen, _ = planned(encoder, tmp_path / "at once")
    encode(at_once, frozen, [TOP])
    in_turn, frozen, _ = planned(encoder, tmp_path / "in turn")
    encode(in_turn, frozen, [View(2)])
    for layer in frozen.encoder.layers[:2]:
        layer.forward = pytest.fail
    encode(in_turn, frozen, [TOP])
    monkeypatch.setattr(Layer, "forward", pytest.fail)
    encode(in_turn, frozen, [TOP, TOP._replace(by_window=True)])
    for first, second in zip(at_once, in_turn, strict=True):
        assert first.path(TOP).read_bytes() == second.path(TOP).read_bytes()


def test_only_a_damaged_shard_is_encoded_again(encoder, tmp_path):
    job, steps = (
        make_job(
            encoder,
            rows=[replace(row, text=f"{n} {row.text}") for n, row in enumerate(ROWS * 10)],
            frozen_layers=1,
        ),
        [],
    )
    shards, frozen = job.shards(method := job.new_method(), tmp_path), job.frozen(method)
    encode(shards, frozen, job.views)
    first, *others = shards
    assert others
    whole = (path := first.path(job.views[0])).read_bytes()
    path.write_bytes(whole[:-2])
    encode(shards, frozen, job.views, lambda *done: steps.append(done))
    assert steps == [(0, len(first.batches)), (len(first.batches),) * 2]
    assert path.read_bytes() == whole


def test_another_encoder_shares_no_file(encoders, tmp_path):
    stems = [
        {shard.stem for shard in planned(encoders[kind], tmp_path)[0]}
        for kind in ("bert", "distilbert")
    ]
    assert stems[0].isdisjoint(stems[1])


def test_the_first_texts_of_a_long_list_need_only_their_own_files(encoder, tmp_path):
    shards, frozen, pieces = planned(encoder, tmp_path, list(map(str, np.arange(9000))))
    first = plan_shards([pieces], frozen, tmp_path, pieces[:100])
    assert {shard.stem for shard in first} < {shard.stem for shard in shards}
    assert sum(len(shard.texts) for shard in first) <= 4096
