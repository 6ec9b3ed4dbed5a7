"""A plain classifier in other people's tools, a usual way to explain it, and the static rivals."""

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
from onnxruntime.transformers.optimizer import optimize_model
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from benchmarks.in_process import Texts
from yofo.encoder.language import SMALL_ENCODER

System = Callable[[list[str]], Any]  # it gives labels, or explanations

_BATCH, _LONGEST, _STEPS = 16, 512, 50
_STEPS_AT_ONCE = 10  # more is no faster on a CPU


class Plain(nn.Module):
    """All six layers and a linear head on their mean. Fine-tuning would not change its speed."""

    def __init__(self, train: Texts, kept: Path) -> None:
        super().__init__()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(SMALL_ENCODER)
        self.encoder = transformers.AutoModel.from_pretrained(SMALL_ENCODER, dtype=torch.float32)
        self.eval().requires_grad_(False)
        if not kept.exists():
            np.save(kept, self._by_length(list(train[0]), self))
        self.head = LogisticRegression(C=10, class_weight="balanced", max_iter=300)
        self.head.fit(np.load(kept), train[1])

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        hidden = self.encoder(input_ids, attention_mask).last_hidden_state
        return nn.functional.normalize((hidden * attention_mask[..., None]).sum(1))

    def in_float32(self, texts: list[str]) -> Any:
        return self.head.predict(self._by_length(texts, self))

    def in_int8(self, fused: bool) -> System:
        """Exported by torch, and quantised by ONNX Runtime's own tools, with or without their fusions."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        # Its threads would go on spinning while the next system is timed.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        example = self._padded(self._encoded(["An example .", "And a longer one than that ."]))
        axes = {name: {0: "text", 1: "token"} for name in example}
        with tempfile.TemporaryDirectory() as folder, _quietly():
            exported, quantised = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            program = torch.onnx.export(self, (), kwargs=example, dynamic_shapes=axes)
            assert program is not None
            graph = (
                optimize_model(program.model_proto, opt_level=0).model
                if fused
                else program.model_proto
            )
            graph.opset_import.add(domain="com.microsoft", version=1)  # of the fused operators
            del graph.graph.value_info[:]  # the quantiser transposes weights, and not their shapes
            exported.write_bytes(graph.SerializeToString())
            usual = {"per_channel": True, "reduce_range": True, "weight_type": QuantType.QInt8}
            quantize_dynamic(exported, quantised, **usual, extra_options={"DefaultTensorType": 1})
            session = onnxruntime.InferenceSession(quantised.read_bytes(), options)

        def vectors(**batch: Tensor) -> Tensor:
            return torch.from_numpy(session.run(None, {k: v.numpy() for k, v in batch.items()})[0])

        return lambda texts: self.head.predict(self._by_length(texts, vectors))

    def integrated_gradients(self, texts: list[str]) -> list[Tensor]:
        """Of the first class's logit, from a text of padding between [CLS] and [SEP]."""
        weights = torch.from_numpy(self.head.coef_[0]).float()
        method = LayerIntegratedGradients(
            lambda ids: self(ids, torch.ones_like(ids)) @ weights, self.encoder.embeddings
        )
        vectors = []
        for text in texts:
            ids, blank = (torch.tensor(self._encoded([text])) for _ in range(2))
            blank[:, 1:-1] = self.tokenizer.pad_token_id
            vectors.append(
                method.attribute(ids, blank, n_steps=_STEPS, internal_batch_size=_STEPS_AT_ONCE)
            )
        return vectors

    def as_setfit(self) -> System:
        """What a SetFit model runs, without the contrastive training, which changes no speed."""
        from sentence_transformers import SentenceTransformer

        body = SentenceTransformer(SMALL_ENCODER, device="cpu")
        body.max_seq_length = _LONGEST
        return lambda texts: self.head.predict(body.encode(texts, show_progress_bar=False))

    @torch.inference_mode()
    def _by_length(self, texts: list[str], vectors: Callable[..., Tensor]) -> np.ndarray:
        encoded = self._encoded(texts)
        order = np.argsort([len(ids) for ids in encoded], kind="stable")
        parts = [
            vectors(**self._padded([encoded[index] for index in order[first : first + _BATCH]]))
            for first in range(0, len(order), _BATCH)
        ]
        return torch.cat(parts).numpy()[order.argsort()]

    def _encoded(self, texts: list[str]) -> list[list[int]]:
        return self.tokenizer(texts, truncation=True, max_length=_LONGEST)["input_ids"]

    def _padded(self, encoded: list[list[int]]) -> dict[str, Tensor]:
        return dict(self.tokenizer.pad({"input_ids": encoded}, return_tensors="pt"))


def model2vec(train: Texts, kept: Path) -> System:
    """Its classifier, on a static model that its own tool distils from our encoder."""
    from model2vec.distill import distill
    from model2vec.inference import StaticModelPipeline
    from model2vec.train import StaticModelForClassification

    if not kept.exists():
        with _quietly():
            classifier = StaticModelForClassification.from_static_model(
                model=distill(SMALL_ENCODER, device="cpu")
            )
            classifier.fit(list(train[0]), list(train[1]), class_weight="balanced", max_epochs=30)
            classifier.to_pipeline().save_pretrained(str(kept))
    return StaticModelPipeline.from_pretrained(kept).predict


def fasttext(train: Texts) -> System:
    import fasttext

    with tempfile.TemporaryDirectory() as folder:
        lines = (
            f"__label__{y} {' '.join(text.lower().split())}\n"
            for text, y in zip(*train, strict=True)
        )
        (file := Path(folder, "train.txt")).write_text("".join(lines), encoding="utf-8")
        model = fasttext.train_supervised(
            str(file), epoch=25, lr=1.0, wordNgrams=2, thread=1, verbose=0
        )

    def predict(texts: list[str]) -> list[str]:
        labels, _ = model.predict([" ".join(text.lower().split()) for text in texts])
        return [guesses[0].removeprefix("__label__") for guesses in labels]

    return predict


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        with (
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
            warnings.catch_warnings(action="ignore"),
        ):
            yield
    finally:
        logging.disable(logging.NOTSET)
