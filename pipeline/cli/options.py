"""The flags that several commands share."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from pipeline.workspace import paths
from yofo.data.own.labels import Kind
from yofo.encoder.backends import Backend
from yofo.errors import log
from yofo.methods.effort import Effort
from yofo.methods.recipes import RECIPES
from yofo.saving.stored import local_folder

if TYPE_CHECKING:
    from yofo.rationalizer import Rationalizer

FILE_FORMATS = (
    "CSV, TSV, JSON, JSON Lines, Parquet, xlsx, fastText's lines, a folder per class, a datasets folder, "
    "or owner/name on the hub"
)
ModelAddress = Annotated[
    str,
    Argument(
        metavar="MODEL",
        help="A folder, such as artifacts/model, models:/NAME@ALIAS, or owner/name on the hub.",
    ),
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="As in train.sparsity=0.1; may be repeated."),
]
RecipeName = Annotated[
    str | None,
    Option(metavar="NAME", help=", ".join(RECIPES), autocompletion=lambda: list(RECIPES)),
]
TextColumns = Annotated[
    list[str] | None,
    Option("--text", metavar="COL", help="The column of the texts; several are joined."),
]
QueryColumn = Annotated[
    str | None, Option(metavar="COL", help="The column of the queries, for a model that reads one.")
]
QueryOrColumn = Annotated[
    str | None,
    Option(
        metavar="TEXT_OR_COL",
        help="For a model that reads a query: the column of the queries, or one query for all texts.",
    ),
]
DeviceName = Annotated[
    str | None,
    Option(
        "--device",
        metavar="DEVICE",
        help="auto, cpu, gpu, or as in cuda:1. By default, the workspace's train.device.",
    ),
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The file's, as in cp1250. By default it is detected.")
]
NoHeader = Annotated[
    bool | None, Option("--no-header", help="The first row is data, and columns are 1, 2, ...")
]

Where = Annotated[
    list[str] | None,
    Option(metavar="COL=VALUE", help="Read only such rows; repeat it to allow more values."),
]

# A new flag needs an entry here, and a field of the same name in yofo.data.own.request.Request.
_COLUMN_FLAGS = {
    "text": TextColumns,
    "query": Annotated[
        str | None,
        Option(metavar="COL", help="What each label is about: a claim, a question or a thing."),
    ],
    "label": Annotated[
        list[str] | None,
        Option(metavar="COL", help="A column of labels; the first is the main one."),
    ],
    "map": Annotated[
        list[str] | None,
        Option(
            metavar="VALUE=CLASS",
            help="For the main label, as in 3=mixed or 4..5=good; 3= leaves it out.",
        ),
    ],
    "label_kind": Annotated[Kind | None, Option(help="What the label column holds.")],
    "encoding": Encoding,
    "no_header": NoHeader,
    "where": Where,
    "split": Annotated[
        str | None, Option(metavar="COL", help="The column that says train, dev or test.")
    ],
    "group": Annotated[
        str | None, Option(metavar="COL", help="Rows that share it stay in one split.")
    ],
    "test": Annotated[
        Path | None, Option(metavar="FILE", help="Texts with gold rationales or labels.")
    ],
    "marked": Annotated[
        Path | None,
        Option(metavar="FILE", help="A few texts with the right words marked, to learn from."),
    ],
    "gold": Annotated[
        str | None, Option(metavar="COL", help="The test file's column of rationales.")
    ],
    "more": Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="More rows, such as a filled sheet of `yofo suggest`."),
    ],
    "unlabelled": Annotated[
        Path | None,
        Option(metavar="FILE", help="Texts without labels, which help where labels are few."),
    ],
    "classes": Annotated[
        list[str] | None,
        Option(
            "--class", metavar="NAME[=DESCRIPTION]", help="A class; with two, no label is needed."
        ),
    ],
    "teacher": Annotated[
        str | None,
        Option(
            metavar="NAME", help="The model that labels the unlabelled texts, server:MODEL, or off."
        ),
    ],
    "ignore": Annotated[
        list[str] | None,
        Option(
            metavar="WORD", help="A word or phrase that the model must never see; may be repeated."
        ),
    ],
    "effort": Annotated[
        Effort | None,
        Option(help="fast runs no layer; best also tries larger encoders and fine-tuning."),
    ],
    "background": Annotated[
        str | None, Option(metavar="CLASS", help="The class that marks nothing, or off for none.")
    ],
    "decision": Annotated[
        str | None,
        Option(metavar="RULE", help="balanced, accuracy, or a precision, as in 'spam>=0.95'."),
    ],
}


class Command(TyperCommand):
    """Refuses a second value for a flag that takes one, where Click would drop the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for flag, count in Counter(given).items():
            if count > 1 and not (flag.multiple or getattr(flag, "is_flag", False)):
                ctx.fail(
                    f"{flag.opts[0]} is given {count} times, and takes one value. "
                    "Give it once; several files have to be joined into one."
                )
        return super().parse_args(ctx, args)


def with_column_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the column flags in place of the command's `**columns`. Unset ones are None."""
    *parameters, _ = signature(command).parameters.values()
    flags = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _COLUMN_FLAGS.items()
    ]
    command.__signature__ = signature(command).replace(parameters=[*parameters, *flags])  # type: ignore[attr-defined]
    return command


def given_settings(recipe: str | None, assignments: list[str] | None) -> dict[str, Any]:
    from pipeline.config.params import parse_assignments

    assignments = [*(assignments or []), *([f"train.recipe={recipe}"] if recipe else [])]
    for key, count in Counter(one.partition("=")[0] for one in set(assignments)).items():
        if count > 1:
            log.warning("Note: %s is given %d values, and takes the last.", key, count)
    return parse_assignments(assignments)


def load_rationalizer(address: str, device: str | None, backend: Backend) -> "Rationalizer":
    from yofo.rationalizer import Rationalizer

    if device is None and paths.PARAMS.exists():
        from ruamel.yaml import YAML, YAMLError

        # That file may be another program's. Resolving all its settings would import torch.
        with suppress(OSError, YAMLError, LookupError, TypeError):
            device = (
                "cpu" if YAML(typ="safe").load(paths.PARAMS)["train"]["device"] == "cpu" else None
            )
    with model_folder(address) as folder:
        return Rationalizer.from_pretrained(folder, device=device, backend=backend)


@contextmanager
def model_folder(address: str) -> Iterator[Path]:
    if not str(address).startswith(("models:/", "runs:/")):
        yield local_folder(address)
        return
    from pipeline.tracking.registry import fetched_model

    with fetched_model(address) as folder:
        yield folder
