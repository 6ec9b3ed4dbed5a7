"""What `train.teacher` may name."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from yofo.encoder.hub import config_path
from yofo.encoder.language import ENGLISH_NLI, MULTILINGUAL_NLI
from yofo.errors import UserError

OFF, SERVER, FUNCTION = "off", "server:", "a function"
ENGLISH_TEACHER, MULTILINGUAL_TEACHER = ENGLISH_NLI, MULTILINGUAL_NLI
DOWNLOAD_MEGABYTES = {ENGLISH_TEACHER: 380, MULTILINGUAL_TEACHER: 580}

Kind = Literal["off", "server", "function", "nli", "decision", "encoder"]
_DECIDING = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration", "ForDecision")


def has_weights(name: str) -> bool:
    """Whether it is a folder, or a model on the hub."""
    return name not in (OFF, FUNCTION) and not name.startswith(SERVER)


def kind_of(name: str) -> Kind:
    """It reads config.json alone."""
    if not has_weights(name):
        return "off" if name == OFF else "function" if name == FUNCTION else "server"
    try:
        config = json.loads(config_path(name).read_bytes())
    except json.JSONDecodeError as error:
        raise UserError(f"The config.json of {name} is damaged. Choose another teacher.") from error
    if entailment_place(config.get("id2label", {})) is not None:
        return "nli"
    decides = any(one.endswith(_DECIDING) for one in config.get("architectures") or ())
    return "decision" if decides else "encoder"


def entailment_place(labels: Mapping[Any, str]) -> int | None:
    """It differs between NLI models."""
    return next((int(n) for n, name in labels.items() if name.lower().startswith("entail")), None)
