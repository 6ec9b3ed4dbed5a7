"""A cell of a table, or a value of params.yaml, as the text that its user would see."""

import json
import math

_AS_JSON = json.JSONEncoder(ensure_ascii=False, default=str).encode


def as_text(value: object) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return "" if math.isnan(value) else str(value).removesuffix(".0")
        case list() | dict():
            return _AS_JSON(value)
    return str(value)
