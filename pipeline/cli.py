"""The `yofo` command. Each subcommand imports what it needs, when it needs it."""

import argparse
import sys
from pathlib import Path

from pipeline.entry import run_program
from pipeline.presets import PRESETS
from yofo import __version__
from yofo.recipes import RECIPES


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
        default="demo",
        help=f"{', '.join(PRESETS)}; demo, the default, is synthetic",
    )
    init.add_argument("--recipe", metavar="NAME", help=", ".join(RECIPES))
    init.add_argument(
        "--set",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="as in train.sparsity=0.1; may be repeated",
    )

    fetch = command("fetch", "link or download the data that this workspace lacks")
    fetch.add_argument(
        "--yes", action="store_true", help="accept the data's terms without being asked"
    )

    command("run", "run this workspace's pipeline as a Prefect flow")

    ui = command("ui", "serve MLflow's UI for this workspace")
    ui.add_argument("--port", type=int, default=5000, help="on 127.0.0.1; 5000 by default")

    explain = command("explain", "classify texts and mark their rationales")
    explain.add_argument(
        "model", metavar="MODEL", type=Path, help="a model folder, such as artifacts/model"
    )
    explain.add_argument("texts", metavar="TEXT", nargs="*", default=[])
    explain.add_argument("--input", metavar="FILE", type=Path, help="JSON Lines")
    explain.add_argument(
        "--text", metavar="COL", default="text", help="the field that holds the text"
    )
    explain.add_argument(
        "--sparsity",
        metavar="SHARE",
        type=float,
        help="keep about this share of the words, as in 0.3",
    )
    explain.add_argument("--format", choices=("terminal", "jsonl"), default="terminal")
    explain.add_argument("--output", metavar="FILE", type=Path, help="instead of standard output")
    return parser, explain


def _dispatch() -> None:
    parser, explain_parser = _parsers()
    if sys.argv[1:2] == ["explain"]:
        from pipeline.explain import explain

        given = explain_parser.parse_intermixed_args(sys.argv[2:])  # texts may follow the flags
        explain(
            given.model,
            given.texts,
            given.input,
            given.text,
            given.format,
            given.output,
            given.sparsity,
        )
        return
    given = parser.parse_args()
    from pipeline import services, workspace

    match given.command:
        case "init":
            workspace.init(given.folder, given.preset, given.recipe, given.set)
        case "fetch":
            workspace.fetch(given.yes)
        case "run":
            services.run()
        case "ui":
            services.ui(given.port)


def main() -> None:
    run_program(_dispatch)
