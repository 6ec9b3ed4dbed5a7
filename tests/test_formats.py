"""What a release stored must open in every later one. These files are spelt out, and never change."""

import json
import math

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from yofo import Rationalizer
from yofo.data.tables import read_table

NETWORK_1 = {
    "encoder": {
        "vocabulary": 8,
        "positions": 16,
        "hidden": 4,
        "feed_forward": 6,
        "heads": 2,
        "layers": 2,
        "activation": "gelu",
        "norm_epsilon": 1e-12,
    },
    "aspects": [{"name": "aroma", "classes": ["negative", "positive"]}],
    "gate": {
        "depths": [1],
        "k": 1,
        "unit": "piece",
        "mask": "renormalised",
        "scale": 4.0,
        "smoothing": 3,
    },
    "pooling": "mean",
    "max_length": 16,
    "long_texts": "windows",
}
LAYER_1 = dict.fromkeys(("query", "key", "value", "attention_output"), (4, 4)) | {
    "attention_norm": (4,),
    "expand": (6, 4),
    "contract": (4, 6),
    "output_norm": (4,),
}
MODULES_1 = {
    f"encoder.layers.{n}.{name}": shape for n in (0, 1) for name, shape in LAYER_1.items()
} | {
    "encoder.embeddings.norm": (4,),
    "gates.1.norm": (4,),
    "gates.1.inner": (4, 4),
    "gates.1.drop_and_keep": (2, 4),
    "heads.0": (2, 4),
}


def test_a_model_of_format_1_gives_its_answer(tmp_path):
    shapes = {"encoder.embeddings.pieces": (8, 4), "encoder.embeddings.positions": (16, 4)}
    for name, shape in MODULES_1.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    weights = {
        name: (torch.arange(math.prod(shape)) ** 2 + n).sin().view(shape)
        for n, (name, shape) in enumerate(shapes.items())
    }
    save_file(weights | {"thresholds": torch.tensor([-10.09])}, tmp_path / "model.safetensors")
    words = ["[UNK]", "[CLS]", "[SEP]", "smells", "of", "pine", "thin", "body"]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "yofo.json").write_text(
        json.dumps({"format_version": 1, "network": NETWORK_1, "origin": {}})
    )

    (explanation,) = Rationalizer.from_pretrained(tmp_path).explain("smells of pine, thin body")
    found = explanation.aspects["aroma"]
    assert (found.label, found.probability) == ("positive", pytest.approx(0.993959, abs=1e-5))
    assert [(span.start, span.end) for span in found.spans] == [(0, 15)]
    assert found.spans[0].score == pytest.approx(8.5353e-05, rel=1e-3)


def test_a_prepared_table_of_format_1_opens(tmp_path):
    row = {
        "id": "a:1",
        "text": "smells of pine",
        "label": "positive",
        "raw": {"aroma": 0.8},
        "gold": [{"start": 10, "end": 14}],
        "heldout": True,
    }
    about = {"format_version": 1, "aspect": "aroma", "classes": ["negative", "positive"]}
    pq.write_table(
        pa.Table.from_pylist([row], metadata={"yofo": json.dumps(about)}), tmp_path / "t.parquet"
    )
    table = read_table(tmp_path / "t.parquet")
    assert (table.aspect, table.rows[0]) == ("aroma", row)
    assert table.word_flags("gold")[0].tolist() == [False, False, True]
