"""The README.md of a model folder: its data, settings, figures and limits."""

import difflib
import re
from typing import Any

from yofo.methods.protocol import Method

_FIGURES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "random_mask_balanced_accuracy": "the same, from random spans as long as its rationales",
    "macro_f1": "macro-F1",
    "sparsity": "words kept",
}
UNKNOWN_ACCURACY = (
    "It has seen no labelled text, so its accuracy is not known, and its probabilities are not calibrated. "
    "Label some texts, such as those that `yofo suggest` lists, and train it again."
)
_USE = """```python
from yofo import Rationalizer

model = Rationalizer.from_pretrained("path/to/this/folder")
model.explain(["A text to classify."])
```"""


def model_card(method: Method, settings: dict[str, Any], origin: dict[str, Any]) -> str:
    """Whatever `origin` lacks is left out."""
    settings = settings | {key: origin[key] for key in ("seed", "version") if key in origin}
    sections = {
        "Data": _data(method, origin),
        "Figures": _figures(origin),
        "Limits": "\n".join(f"- {limit}" for limit in _limits(method, origin)),
        "Settings": _table(
            ("key", "value"), {f"`{key}`": _plain(v) for key, v in settings.items()}
        ),
    }
    title = f"# A YOFO model for {_plain(method.aspects[0].name)}"
    parts = [title, "This folder is all that it needs, and holds no pickle.", _USE]
    parts += [f"## {name}\n\n{text}" for name, text in sections.items() if text]
    return "\n\n".join(parts) + "\n"


def with_notes(card: str, earlier_card: str, readme: str) -> str:
    """The card, and then all that `readme` has beyond the card that it once was."""
    lines = readme.splitlines()
    changes = difflib.SequenceMatcher(None, earlier_card.splitlines(), lines, False).get_opcodes()
    notes = ["\n".join(lines[a:b]).strip() for kind, _, _, a, b in changes if kind != "equal"]
    return card + "".join(f"\n{note}\n" for note in notes if note)


def _data(method: Method, origin: dict[str, Any]) -> str:
    classes = {_plain(a.name): _plain(", ".join(a.classes)) for a in method.aspects}
    source = f" of {_plain(origin['data'])}" if "data" in origin else ""
    marked = f", and from the words marked in {n:,} of them" if (n := origin.get("marked")) else ""
    learnt = (
        f"It learnt from the labels of {origin['rows']:,} texts{source}{marked}.\n\n"
        if "rows" in origin
        else ""
    )
    return learnt + _table(("aspect", "classes"), classes)


def _figures(origin: dict[str, Any]) -> str:
    if "dev" not in origin:
        return ""
    figures = {
        name: f"{origin['dev'][key]:.1%}" for key, name in _FIGURES.items() if key in origin["dev"]
    }
    if origin.get("folds"):
        rows = f"{origin['dev_rows']:,} texts, each by a model that had not learnt from it"
        return f"In cross-validation on {rows}.\n\n{_table(('figure', 'value'), figures)}"
    return (
        f"For the first aspect, on {origin['dev_rows']:,} dev texts. The run's report has the "
        f"figures on the test split.\n\n{_table(('figure', 'value'), figures)}"
    )


def _limits(method: Method, origin: dict[str, Any]) -> list[str]:
    limits = [
        "It gives every text a best guess. `unsure` catches many of the wrong ones, and not all.",
        "Its labels treat the classes alike, so a rare one may be given with a probability under a half.",
        "It carries the biases of its encoder and of its labels.",
        "It holds no training text, but a short hash of each, which can confirm a guess of a whole one.",
        method.guarantees.statement,
    ]
    if origin.get("folds"):
        limits.append("Each class rests on few texts, so its weights reflect their words.")
    elif "folds" in origin:
        limits.append(UNKNOWN_ACCURACY)
    if method.settings.long_texts == "truncate":
        most = min(method.settings.max_length, method.config.positions)
        limits.append(f"It reads only the first {most} word pieces of a text.")
    return limits + [
        f"Warning from training: {_plain(text)}" for text in origin.get("warnings", [])
    ]


def _table(header: tuple[str, str], rows: dict[str, str]) -> str:
    lines = [header, ("---", "---"), *rows.items()] if rows else []
    return "\n".join(f"| {left} | {right} |" for left, right in lines)


def _plain(value: object) -> str:
    return re.sub(r"([\\`*_<>\[\]|&$])", r"\\\1", " ".join(str(value).split()))
