"""A deployment's parameters in the terms of `yofo init`, and its messages in the terms of the form."""

import os
import re
from typing import Any

from pipeline.flows.confinement import confined, data_file
from yofo.data.own.request import Request
from yofo.errors import UserError
from yofo.run.keys import in_section, validated
from yofo.settings import PrepareSettings

Columns = str | list[str]
_FILES = ("test", "marked", "unlabelled")
_FLAGS = {
    "--class": "the override prepare.classes",
    "--more": "the override prepare.more_files",
    "--map": "the parameter label_map",
    "--decision": "the override train.decision",
    "--background": "the override train.background",
    "--teacher": "the override train.teacher",
    "--ignore": "the override train.ignore",
    "--effort": "the override train.effort",
    "--recipe": "the parameter recipe",
    "--set": "the override",
    "--no-header": 'the override "prepare.header": false',
    **{f"--{name}": f"the override prepare.{name}_file" for name in _FILES},
    **{
        f"--{n}": f"the override prepare.{n}"
        for n in ("encoding", "where", "split", "group", "gold", "query")
    },
    **{
        f"--{name}": f"the parameter {name.replace('-', '_')}"
        for name in ("data", "preset", "text", "label", "label-kind")
    },
}


def given_and_request(
    data: str | None, columns: dict[str, Any], overrides: dict[str, Any]
) -> tuple[dict[str, Any], Request | None]:
    """`columns` has fields of a Request."""
    given = confined(overrides)
    keys = validated(PrepareSettings, in_section("prepare", given), "prepare")
    columns = {
        k: [v] if k in ("text", "label") and isinstance(v, str) and v else v
        for k, v in columns.items()
    }
    if keys.file:
        raise UserError("Give your file's name to the parameter data, and not to prepare.file.")
    if not data:
        return given, Request.of(None, **columns)
    files: dict[str, Any] = {
        field: data_file(f"prepare.{field}_file", file)
        for field in _FILES
        if (file := dict(keys)[f"{field}_file"])
    }
    files["more"] = [data_file("prepare.more_files", file) for file in keys.more_files]
    columns["classes"] = [f"{name}={description}" for name, description in keys.classes.items()]
    columns["text"] = columns["text"] or keys.text
    columns["label"] = columns["label"] or [label.column for label in keys.labels]
    columns |= {
        field: dict(keys)[field] for field in ("encoding", "split", "group", "gold", "query")
    }
    columns["where"] = [f"{column}={v}" for column, values in keys.where.items() for v in values]
    # The workspace gets copies of these files, under names that `take_in` chooses.
    given = {key: value for key, value in given.items() if not key.endswith(("file", "files"))}
    return given, Request.of(data_file("data", data), no_header=not keys.header, **columns, **files)


def without_flags(message: str) -> str:
    """Whoever starts a deployment cannot pass a flag. Other flows' messages stay as they are."""
    if "PREFECT__FLOW_RUN_ID" not in os.environ:
        return message
    message = re.sub(
        r"--where ([^=\s]+)=(\w+)", r'the override "prepare.where": {"\1": ["\2"]}', message
    )
    return re.sub(r"(?<![\w'-])--[a-z-]+", lambda flag: _FLAGS.get(flag[0], flag[0]), message)
