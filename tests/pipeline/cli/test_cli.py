"""Parsing, help and completion of the `yofo` command."""

import json
import sys

import pytest

from tests.helpers.commands import run
from yofo import __version__


def test_help_is_quick_and_the_version_is_shown():
    done = run("yofo", "-h", PYTHONPROFILEIMPORTTIME="1")
    assert "Classify texts" in done.stdout
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "ray", "prefect", "dvc", "mlflow", "transformers", "sklearn"}
    assert run("yofo", "--version").stdout == f"yofo {__version__}\n"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ins", "inspect"),
        ("init w --preset beer-small-ar", "beer-small-aroma"),
        ("init w --recipe sta", "stable"),
        ("inspect a.csv --label-k", "--label-kind"),
        ("explain m --format js", "jsonl"),
        ("explain m --backend in", "int8"),
    ],
)
def test_the_shell_completes(typed, offered):
    words = {"COMP_WORDS": f"yofo {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert offered in run("yofo", _YOFO_COMPLETE="complete_bash", **words).stdout.split()


def test_texts_may_follow_flags_and_start_with_a_dash(model_folder):
    texts = ["[bold]a[/]", "- the soup", "-1", "caf\udce9"]
    done = run("yofo", "explain", model_folder, texts[0], "--format", "jsonl", *texts[1:])
    read_back = [json.loads(line)["text"] for line in done.stdout.splitlines()]
    assert read_back[:3] == texts[:3]
    assert read_back[3].startswith("caf")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["init", "w", "--pres", "demo"], "No such option"),
        (["explain", "m", "--format", "[/x]"], "'[/x]' is not one of"),
        (["init", "w", "--label-kind=ratings"], "--label-kind is about your own file"),
    ],
)
def test_a_bad_flag_is_named(tmp_path, arguments, message):
    assert message in run("yofo", *arguments, cwd=tmp_path, fails=True).stderr


def test_ctrl_c_gets_a_message():
    program = (
        "from unittest.mock import Mock; from pipeline.services import supervisor\n"
        "supervisor.down = Mock(side_effect=KeyboardInterrupt)\n"
        "from pipeline.cli import main; main()"
    )
    assert run(sys.executable, "-c", program, "down", fails=True).stderr == "Interrupted.\n"
