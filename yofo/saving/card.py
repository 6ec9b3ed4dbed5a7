"""The README.md of a model folder: its data, settings, figures and limits."""

import difflib
import re
from typing import Any

from yofo.data.folds import FEW_A_CLASS
from yofo.methods.protocol import Method
from yofo.saving.record import TrainingRecord
from yofo.targets import Score

_FIGURES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "random_mask_balanced_accuracy": "the same, from random spans as long as its rationales",
    "macro_f1": "macro-F1",
    "mean_error": "mean error",
    "sparsity": "words kept",
}
UNKNOWN_ACCURACY = (
    "It had no label to spare for a test, so its accuracy is not known, and its probabilities are not calibrated. "
    "Label some texts, such as those that `yofo suggest` lists, and train it again."
)
WHAT_IT_REVEALS = (
    "It holds no training text and no hash of one, and was not taught the names, numbers and addresses that "
    "stand in only a few. It still reveals its classes and which words vote for each, a name that many texts "
    "have, and a rare name that is written without a capital. It is also more certain of a training text than "
    "of a new one."
)
_USE = """```python
from yofo import Rationalizer

model = Rationalizer.from_pretrained("path/to/this/folder")
model.explain([{}])
```"""


def model_card(method: Method, settings: dict[str, Any], record: TrainingRecord) -> str:
    """Whatever `record` lacks is left out."""
    made_with = {"seed": record.seed, "version": record.version}
    settings = settings | {key: value for key, value in made_with.items() if value is not None}
    sections = {
        "Data": _data(method, record),
        "Figures": _figures(record),
        "Limits": "\n".join(f"- {limit}" for limit in _limits(method, record)),
        "Settings": _table(
            ("key", "value"), {f"`{key}`": _plain(v) for key, v in settings.items()}
        ),
    }
    title = f"# A YOFO model for {_plain(method.aspects[0].name)}"
    example = (
        '("A text.", "Its query.")' if settings.get("reads_query") else '"A text to classify."'
    )
    parts = [title, "This folder is all that it needs, and holds no pickle.", _USE.format(example)]
    parts += [f"## {name}\n\n{text}" for name, text in sections.items() if text]
    return "\n\n".join(parts) + "\n"


def with_notes(card: str, earlier_card: str, readme: str) -> str:
    """The card, and then all that `readme` has beyond the card that it once was."""
    lines = readme.splitlines()
    changes = difflib.SequenceMatcher(None, earlier_card.splitlines(), lines, False).get_opcodes()
    notes = ["\n".join(lines[a:b]).strip() for kind, _, _, a, b in changes if kind != "equal"]
    return card + "".join(f"\n{note}\n" for note in notes if note)


def _data(method: Method, record: TrainingRecord) -> str:
    classes = {
        _plain(a.name): _plain("a score" if a.kind == Score.kind else ", ".join(a.classes))
        for a in method.aspects
    }
    source = f" of {_plain(record.data)}" if record.data else ""
    marked = f", and from the words marked in {n:,} of them" if (n := record.marked) else ""
    learnt = (
        f"It learnt from the labels of {record.rows:,} texts{source}{marked}.\n\n"
        if record.rows is not None
        else ""
    )
    if record.zero_shot:
        learnt += f"It learnt from the answers of {_plain(record.zero_shot)}, and carries that teacher's biases.\n\n"
    return learnt + _table(("aspect", "classes"), classes)


def _figures(record: TrainingRecord) -> str:
    if not record.held_out:
        return ""
    figures = {
        name: f"{record.held_out[key]:{'.3g' if key == 'mean_error' else '.1%'}}"
        for key, name in _FIGURES.items()
        if key in record.held_out
    }
    if record.folds > 1:
        rows = f"{record.held_out_rows:,} texts, each by a model that had not learnt from it"
        return f"In cross-validation on {rows}.\n\n{_table(('figure', 'value'), figures)}"
    return (
        f"For the first aspect, on {record.held_out_rows:,} dev texts. The run's report has the "
        f"figures on the test split.\n\n{_table(('figure', 'value'), figures)}"
    )


def _limits(method: Method, record: TrainingRecord) -> list[str]:
    limits = [
        "It gives every text a best guess. `unsure` catches many of the wrong ones, and not all.",
        "Its labels treat the classes alike, so a rare one may be given with a probability under a half.",
        "It carries the biases of its encoder and of its labels.",
        WHAT_IT_REVEALS,
        method.guarantees.statement,
    ]
    if method.aspects[0].kind == Score.kind:
        limits[:2] = [
            "Its interval holds nine in ten labels of texts like the training ones, and may not of others."
        ]
    elif record.rows and record.rows <= FEW_A_CLASS * len(method.aspects[0].classes):
        limits.append("Each class rests on few texts, so its weights reflect their words.")
    if record.is_unmeasured:
        limits.append(UNKNOWN_ACCURACY)
    if method.settings.long_texts == "truncate":
        most = min(method.settings.max_length, method.config.positions)
        limits.append(f"It reads only the first {most} word pieces of a text.")
    return limits + [f"Warning from training: {_plain(text)}" for text in record.warnings]


def _table(header: tuple[str, str], rows: dict[str, str]) -> str:
    lines = [header, ("---", "---"), *rows.items()] if rows else []
    return "\n".join(f"| {left} | {right} |" for left, right in lines)


def _plain(value: object) -> str:
    return re.sub(r"([\\`*_<>\[\]|&$])", r"\\\1", " ".join(str(value).split()))
