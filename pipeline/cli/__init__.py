"""The `yofo` command. Each subcommand imports what it needs, when it needs it."""

import argparse
import sys
from pathlib import Path

from pipeline.config.presets import PRESETS
from pipeline.process.entry import run_program
from yofo import __version__
from yofo.encoder.backends import BACKENDS
from yofo.methods.recipes import RECIPES

_FORMS = "CSV, TSV, JSON, JSON Lines, Parquet, xlsx, a datasets folder, or owner/name on the hub"
_TEXT = "the column of the texts; several are joined"


def _add_set(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="as in train.sparsity=0.1; may be repeated",
    )


def _add_columns(parser: argparse.ArgumentParser) -> None:
    def repeated(flag: str, metavar: str, purpose: str) -> None:
        parser.add_argument(flag, metavar=metavar, action="append", default=[], help=purpose)

    repeated("--text", "COL", _TEXT)
    repeated("--label", "COL", "a column of labels; the first is the main one")
    repeated(
        "--map", "VALUE=CLASS", "for the main label, as in 3=mixed or 4..5=good; 3= leaves it out"
    )
    parser.add_argument(
        "--label-kind", choices=("classes", "ratings"), help="what the main label's numbers are"
    )
    parser.add_argument("--group", metavar="COL", help="rows that share it stay in one split")
    parser.add_argument(
        "--test", metavar="FILE", type=Path, help="texts with gold rationales or labels"
    )
    parser.add_argument("--gold", metavar="COL", help="the test file's column of rationales")


def _parsers() -> tuple[argparse.ArgumentParser, argparse.ArgumentParser]:
    """The whole command's parser, and that of `explain`."""
    parser = argparse.ArgumentParser(
        prog="yofo",
        description="Train a text classifier that marks the words that it rests on.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"yofo {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        # An abbreviation that works today could clash with a later flag.
        return commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    init = command("init", "make a workspace, ready for `dvc repro`")
    init.add_argument("folder", metavar="DIR", type=Path)
    init.add_argument(
        "--preset",
        metavar="NAME",
        help=f"{', '.join(PRESETS)}; demo, the default, is synthetic",
    )
    init.add_argument("--recipe", metavar="NAME", help=", ".join(RECIPES))
    _add_set(init)
    init.add_argument("--data", metavar="FILE", type=Path, help=f"your own labelled data: {_FORMS}")
    _add_columns(init)

    inspect = command("inspect", "show what the reader understands of a labelled file")
    inspect.add_argument("data", metavar="FILE", type=Path, help=_FORMS)
    _add_columns(inspect)

    fetch = command("fetch", "link or download the data that this workspace lacks")
    fetch.add_argument(
        "--yes", action="store_true", help="accept the data's terms without being asked"
    )

    command("run", "run this workspace's pipeline as a Prefect flow")

    study = command("study", "run a grid of pipeline runs, and make its table")
    study.add_argument(
        "name", metavar="NAME", help="a built-in study, such as skew, or a .yaml file of your own"
    )
    study.add_argument(
        "--scale",
        default="small",
        help="small, the default, for a CPU; paper for GPUs and the official files",
    )
    _add_set(study)
    study.add_argument("--output", metavar="DIR", type=Path, help="for the table and the plot")
    study.add_argument(
        "--dry-run", action="store_true", help="check and list the cells, and run none"
    )

    ui = command("ui", "serve MLflow's UI for this workspace")
    ui.add_argument("--port", type=int, default=5000, help="on 127.0.0.1; 5000 by default")

    command("up", "start Ray, Prefect and MLflow on this machine, and register the deployments")
    command("down", "stop what `yofo up` started")
    command("doctor", "check this set-up, and say what to mend")

    explain = command("explain", "classify texts and mark their rationales")
    explain.add_argument(
        "model", metavar="MODEL", help="a folder, such as artifacts/model, or models:/NAME@ALIAS"
    )
    explain.add_argument(
        "texts", metavar="TEXT", nargs="*", default=[], help="without any, standard input is read"
    )
    explain.add_argument("--input", metavar="FILE", type=Path, help=f"{_FORMS}, or a text a line")
    explain.add_argument("--text", metavar="COL", action="append", default=[], help=_TEXT)
    explain.add_argument(
        "--sparsity",
        metavar="SHARE",
        type=float,
        help="keep about this share of the words, as in 0.3",
    )
    explain.add_argument(
        "--format",
        choices=("terminal", "jsonl", "html", "csv", "eraser"),
        help="by default, what the suffix of --output says, or terminal",
    )
    explain.add_argument(
        "--backend",
        choices=BACKENDS,
        default="auto",
        help="auto is float32, or bfloat16 on a GPU; int8 is faster on a CPU, and needs that extra",
    )
    explain.add_argument("--output", metavar="FILE", type=Path, help="instead of standard output")
    return parser, explain


def _dispatch() -> None:
    parser, explain_parser = _parsers()
    if sys.argv[1:2] == ["explain"]:
        from pipeline.cli.explain import explain

        given = explain_parser.parse_intermixed_args(sys.argv[2:])  # texts may follow the flags
        explain(
            given.model,
            given.texts,
            given.input,
            given.text,
            given.format,
            given.output,
            given.sparsity,
            given.backend,
        )
        return
    given = parser.parse_args()
    from pipeline.cli import init as workspace
    from pipeline.config import own_data
    from pipeline.flows import embedded

    match given.command:
        case "init":
            request = own_data.Request.of(given)
            workspace.init(given.folder, given.preset, given.recipe, given.set, request)
        case "inspect":
            own_data.inspect(own_data.Request.of(given))
        case "fetch":
            workspace.fetch(given.yes)
        case "run":
            embedded.run()
        case "study":
            from pipeline.cli.study import study

            study(given.name, given.scale, given.set, given.output, given.dry_run)
        case "ui":
            embedded.ui(given.port)
        case "up" | "down":
            from pipeline.services.supervisor import down, up

            up() if given.command == "up" else down()
        case "doctor":
            from pipeline.cli.doctor import doctor

            doctor()


def main() -> None:
    run_program(_dispatch)
