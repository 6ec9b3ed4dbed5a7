"""A plain classifier in other people's tools, and a usual way to explain it."""

import contextlib
import io
import logging
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
import transformers
from captum.attr import LayerIntegratedGradients
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from yofo.encoder.language import SMALL_ENCODER
from yofo.encoder.pretrained import under_our_names
from yofo.evaluation.faithfulness import Classifier
from yofo.evaluation.ranking import Scores
from yofo.runtime.text.words import word_spans
from yofo.saving.folder import load_model

_BATCH, _LONGEST, _STEPS = 16, 512, 50
_STEPS_AT_ONCE = 10  # more is no faster on a CPU


class _FirstToken(nn.Module):
    def forward(self, hidden: Tensor) -> Tensor:
        return hidden[:, 0]


class Peers:
    def __init__(self, folder: Path) -> None:
        """`folder` holds a classifier without a gate, whose weights go into `transformers`."""
        plain: Any = load_model(folder).method
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(SMALL_ENCODER)
        self._model = model = transformers.AutoModelForSequenceClassification.from_pretrained(
            SMALL_ENCODER, dtype=torch.float32
        )
        model.bert.pooler, model.classifier = _FirstToken(), plain.heads[0]
        stock = under_our_names(model.bert.state_dict(), plain.config, distilled=False)
        for name, weights in plain.encoder.layers.state_dict().items():  # the rest was frozen
            stock[f"layers.{name}"].copy_(weights)
        model.eval().requires_grad_(False)

    @torch.inference_mode()
    def batched(self, texts: list[str]) -> np.ndarray:
        return self._by_length(texts, lambda batch: self._model(**batch).logits)

    def in_int8(self) -> Classifier:
        """Exported by torch, and quantised by ONNX Runtime's own tool."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        # Its threads would go on spinning while the next system is timed.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        example = self._padded(self._encoded(["An example .", "And a longer one than that ."]))
        axes = {name: {0: "text", 1: "token"} for name in example}
        with tempfile.TemporaryDirectory() as folder, _quietly():
            exported, quantised = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            program = torch.onnx.export(self._model, (), kwargs=example, dynamic_shapes=axes)
            assert program is not None
            graph = program.model_proto
            del graph.graph.value_info[:]  # the quantiser transposes weights, and not their shapes
            exported.write_bytes(graph.SerializeToString())
            quantize_dynamic(
                exported,
                quantised,
                per_channel=True,
                reduce_range=True,
                weight_type=QuantType.QInt8,
            )
            session = onnxruntime.InferenceSession(quantised.read_bytes(), options)

        def logits(batch: dict[str, Tensor]) -> Tensor:
            return torch.from_numpy(session.run(None, {k: v.numpy() for k, v in batch.items()})[0])

        return lambda texts: self._by_length(texts, logits)

    def integrated_gradients(self, texts: list[str]) -> list[Scores]:
        """For the predicted class, from a text of padding between [CLS] and [SEP]."""
        model, found = self._model, []
        method = LayerIntegratedGradients(lambda ids: model(ids).logits, model.bert.embeddings)
        for text in texts:
            ids, blank = (torch.tensor(self._encoded([text])) for _ in range(2))
            blank[:, 1:-1] = self._tokenizer.pad_token_id
            target = int(model(ids).logits.argmax())
            by_piece = method.attribute(
                ids, blank, target, n_steps=_STEPS, internal_batch_size=_STEPS_AT_ONCE
            )
            found.append(self._by_word(text, by_piece[0].sum(-1).detach()))
        return found

    def _by_length(
        self, texts: list[str], logits: Callable[[dict[str, Tensor]], Tensor]
    ) -> np.ndarray:
        encoded = self._encoded(texts)
        order = np.argsort([len(ids) for ids in encoded], kind="stable")
        parts = [
            logits(self._padded([encoded[index] for index in order[first : first + _BATCH]]))
            for first in range(0, len(order), _BATCH)
        ]
        return torch.cat(parts).softmax(-1).numpy()[order.argsort()]

    def _encoded(self, texts: list[str]) -> list[list[int]]:
        return self._tokenizer(texts, truncation=True, max_length=_LONGEST)["input_ids"]

    def _padded(self, encoded: list[list[int]]) -> dict[str, Tensor]:
        return dict(self._tokenizer.pad({"input_ids": encoded}, return_tensors="pt"))

    def _by_word(self, text: str, by_piece: Tensor) -> Scores:
        """The sum over a word's pieces. A word past the cut comes last."""
        encoding = self._tokenizer(
            text, truncation=True, max_length=_LONGEST, return_offsets_mapping=True
        )
        spans, starts = word_spans(text), [start for start, _ in encoding["offset_mapping"][1:-1]]
        words = np.searchsorted(spans[:, 0], starts, side="right") - 1
        sums = np.bincount(words, by_piece[1:-1].numpy(), minlength=len(spans))
        return np.where(np.arange(len(spans)) <= words[-1], sums, -np.inf)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
