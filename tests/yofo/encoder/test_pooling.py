"""What an encoder's sentence-transformers files say comes after its layers."""

import shutil

import numpy as np
import pytest
import torch

from tests.helpers.tickets import tickets
from yofo import RationaleClassifier, Rationalizer
from yofo.atomic import write_json
from yofo.text.batch import Batch

TEXTS, LABELS = zip(*tickets(30), strict=True)


def fitted(encoder, folder, files, **settings):
    shutil.copytree(encoder, folder)
    for name, content in files.items():
        write_json(folder / name, content)
    return (
        RationaleClassifier(encoder=str(folder), settings=settings, verbose=False)
        .fit(TEXTS, LABELS)
        .rationalizer_
    )


@pytest.mark.parametrize("backend", ["auto", "torch"])
def test_the_top_layer_of_a_cls_encoder_classifies_its_cls(encoder, tmp_path, backend):
    files = {"1_Pooling/config.json": {"pooling_mode_cls_token": True}}
    model = fitted(encoder, tmp_path / "encoder", files, top_share=1.0, spelling=False).model
    method, explainer = model.method, Rationalizer(model, backend).explainer
    with torch.no_grad():
        first = method.encoder(Batch.of(explainer.by_pieces.splitter.split(TEXTS)))[:, 0]
        expected = method.votes[0].top(
            torch.nn.functional.pad(first / first.norm(dim=1, keepdim=True), (0, 1), value=1)
        )
    assert np.array([votes.sum(0) for votes, _ in explainer.votes(TEXTS)]) == pytest.approx(
        expected.numpy(), abs=1e-3
    )


def test_a_part_that_is_not_used_is_named(encoder, tmp_path):
    modules = [
        {"type": f"sentence_transformers.models.{name}"}
        for name in ("Transformer", "Pooling", "Dense")
    ]
    files = {"modules.json": modules, "1_Pooling/config.json": {"pooling_mode_max_tokens": True}}
    assert (
        "Dense module and max_tokens pooling"
        in fitted(encoder, tmp_path / "encoder", files, k=0).record.choices[-1]
    )
