"""A zero-shot model that transformers runs on this machine, or on a cluster's nodes."""

import hashlib
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
import transformers
from huggingface_hub import constants, try_to_load_from_cache

from yofo.encoder.hub import config_path
from yofo.encoder.precision import Precision
from yofo.encoder.pretrained import load_stock
from yofo.errors import log
from yofo.zero_shot.model import Answerer, Keep, Question, Runner, ZeroShotModel
from yofo.zero_shot.names import DOWNLOAD_MEGABYTES

_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin")


class LocalModel(ZeroShotModel):
    batch_texts: ClassVar[int]

    def __init__(self, source: str, precision: Precision) -> None:
        self.source, self.precision = source, precision
        self.name = Path(source).resolve().name if Path(source).is_dir() else source
        self._model: Any = None

    @abstractmethod
    def model_class(self) -> Any:
        """Of transformers."""

    @abstractmethod
    def answerer(self, model: Any, tokenizer: Any) -> Answerer: ...

    def identity(self) -> str:
        if not (folder := Path(self.source)).is_dir():
            return f"{self.source}@{config_path(self.source).parent.name}"
        digest = hashlib.sha256()
        for path in sorted(filter(Path.is_file, folder.iterdir())):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    def prepare(self, texts: int) -> None:
        if self._model:
            return
        if not (Path(self.source).is_dir() or constants.HF_HUB_OFFLINE or self._is_cached()):
            size = DOWNLOAD_MEGABYTES.get(self.source)
            log.warning(
                "Note: The teacher %s%s is downloaded now, once. To do without one, give --teacher off.",
                self.name,
                f", of {size} MB," if size else "",
            )
        self._model = load_stock(self.model_class(), self.source, dtype=torch.float32)
        self._tokenizer = load_stock(transformers.AutoTokenizer, self.source)

    def answer(self, questions: Sequence[Question], keep: Keep, run: Runner) -> None:
        by_length = sorted(questions, key=lambda one: -len(one.text))  # so that little is padding
        size = self.batch_texts
        batches = [by_length[start : start + size] for start in range(0, len(by_length), size)]
        for batch, answers in zip(batches, run(self._on_device, batches), strict=True):
            keep(batch, answers)

    def _on_device(self, device: torch.device) -> Answerer:
        return self.answerer(self._model.to(device).eval(), self._tokenizer)

    def _is_cached(self) -> bool:
        return any(isinstance(try_to_load_from_cache(self.source, one), str) for one in _WEIGHTS)
