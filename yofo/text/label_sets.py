"""Several labels of one text, written where one label would stand: as a JSON list."""

import json
from collections.abc import Iterable


def written_set(labels: Iterable[str]) -> str:
    return json.dumps(sorted(set(labels)), ensure_ascii=False)


def members(written: str | None) -> list[str]:
    return json.loads(written) if written else []
