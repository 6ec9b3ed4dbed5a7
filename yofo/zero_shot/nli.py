"""A model of natural language inference says whether a text entails a statement about each class."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
import transformers

from yofo.encoder.precision import mixed_precision
from yofo.runtime.text.markup import without_markup
from yofo.zero_shot.local import LocalModel
from yofo.zero_shot.model import Answerer, Logits, Option, Question
from yofo.zero_shot.names import entailment_place

_MOST_PIECES = 256


class Nli(LocalModel):
    most_options, batch_texts = 8, 16

    def passes(self, options: Sequence[Option]) -> int:
        return sum(not option.is_rest for option in options)

    def model_class(self) -> Any:
        return transformers.AutoModelForSequenceClassification

    def answerer(self, model: Any, tokenizer: Any) -> Answerer:
        tokenizer.split_special_tokens = True  # a text's own "[SEP]" must not end it
        return partial(self._logits, model, tokenizer)

    @torch.inference_mode()
    def _logits(self, model: Any, tokenizer: Any, questions: Sequence[Question]) -> list[Logits]:
        """The log-odds of each statement. A class that only means "none of these" gets even odds."""
        pairs = [
            (" ".join(without_markup(question.text).split()), option.statement)
            for question in questions
            for option in question.options
            if not option.is_rest
        ]
        most = min(_MOST_PIECES, tokenizer.model_max_length)
        inputs = tokenizer(
            pairs, padding=True, truncation=True, max_length=most, return_tensors="pt"
        )
        with mixed_precision(self.precision, model.device):
            logits = model(**inputs.to(model.device)).logits.float().cpu()
        entails = torch.arange(logits.shape[1]) == entailment_place(model.config.id2label)
        odds = iter((logits[:, entails][:, 0] - logits[:, ~entails].logsumexp(1)).tolist())
        return [[0.0 if one.is_rest else next(odds) for one in q.options] for q in questions]
