"""A chat or decision model, which answers in this process as it would on a server."""

import json
from typing import Any

import transformers

from yofo.encoder.hub import config_path
from yofo.encoder.precision import mixed_precision
from yofo.errors import UserError
from yofo.zero_shot.local import LocalModel
from yofo.zero_shot.model import Answerer, Logits, Question
from yofo.zero_shot.system_one import MOST_OPTIONS, logits_in, request_for


class Decision(LocalModel):
    most_options, batch_texts = MOST_OPTIONS, 4

    def model_class(self) -> Any:
        architecture = json.loads(config_path(self.source).read_bytes())["architectures"][0]
        return getattr(transformers, architecture, transformers.AutoModelForCausalLM)

    def answerer(self, model: Any, tokenizer: Any) -> Answerer:
        decide = transformers.pipeline("decision", model, tokenizer=tokenizer, device=model.device)

        def logits(question: Question) -> Logits:
            try:
                with mixed_precision(self.precision, model.device):
                    answers = decide(request_for(question))
            except ValueError as error:
                raise UserError(
                    f"The teacher {self.name} cannot answer: {' '.join(str(error).split())[:200]} "
                    "Choose a chat model, a decision model or an NLI model."
                ) from error
            return logits_in(answers, question, self.name)

        return lambda questions: list(map(logits, questions))
