"""Themes and their quotes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Kind = Literal["subject", "general", "other"]
NO_THEME, BLANK = "no theme", "(blank)"
_OPENING_THEMES = 3


class Quote(NamedTuple):
    """A clause, as `start` to `end` of the text in the place `row`."""

    row: int
    start: int
    end: int
    text: str
    spans: list[tuple[int, int]]  # its marked words, by their offsets in `text`


@dataclass
class Theme:
    """What some texts have in common, among the evidence for one class.

    Attributes:
        name: A phrase from its own clauses, or the name that themes.yaml gives it.
        label: The class that it is evidence for.
        kind: `subject`; `general` for blame or praise that names none; or `other` for what fits nowhere.
        count: The texts that have it.
        share: Those as a share of all texts.
        clauses: Each of its clauses, the most typical first.
        by: The count in each group, if the texts were split by a column.
        findings: What differs or grows between those groups by more than chance.
        trend: `rise` or `fall`, if it has moved over time by more than chance.
        class_share: The share of the class's own texts that have it.
        is_new: Whether it is none of the themes of a given themes.yaml.
        description: What it is about. Unless themes.yaml says, it is the words that set it apart.
        definitions: Its entries in themes.yaml, by which a later run finds it again.
    """

    name: str
    label: str
    kind: Kind
    count: int
    share: float
    clauses: list[Quote] = field(repr=False)
    by: dict[str, int] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)
    trend: Literal["", "rise", "fall"] = ""
    class_share: float = 0.0
    is_new: bool = False
    description: str = ""
    definitions: list[Any] = field(default_factory=list, repr=False)

    @property
    def rows(self) -> list[int]:
        """The places of its texts."""
        return sorted({clause.row for clause in self.clauses})

    @property
    def quotes(self) -> list[Quote]:
        """A few typical clauses, no two in the same words."""
        distinct: dict[str, Quote] = {}
        for clause in self.clauses[:100]:
            distinct.setdefault("".join(filter(str.isalnum, clause.text.casefold())), clause)
        return list(distinct.values())[:5]

    def to_dict(self) -> dict[str, Any]:
        """One item of themes.json."""
        plain = {key: getattr(self, key) for key in ("name", "label", "kind", "count", "share")}
        plain |= {"class_share": self.class_share, "new": self.is_new}
        split = {"by": self.by, "findings": self.findings, "trend": self.trend} if self.by else {}
        return plain | {"quotes": [quote._asdict() for quote in self.quotes]} | split


class Themes(list[Theme]):
    """A list with the subjects first, by size. It shows as a bar chart in a notebook."""

    texts = 0  # that were read
    groups: dict[str, int] | None = None  # the number of texts in each, if they were split
    by_time = False  # whether those groups are periods

    def opening(self, shown: Callable[[str], str] = "“{}”".format) -> list[str]:
        """A few sentences: the largest themes, and what is new or has moved. `shown` writes a name."""
        subjects = [theme for theme in self if theme.kind == "subject" and theme.count]
        if not subjects:
            return ["No theme was found: too few texts have evidence for the class."]
        first, *others = subjects[:_OPENING_THEMES]
        lines = [
            f"The largest theme in {self.texts:,} texts is {shown(first.name)}, which {first.class_share:.0%} of "
            f"the texts of the class {shown(first.label)} have, and {first.share:.0%} of all."
        ]
        if following := [
            f"{shown(one.name)} ({one.class_share:.0%} of {shown(one.label)}, {one.share:.0%} of all)"
            for one in others
        ]:
            lines.append(f"Next {'are' if others[1:] else 'is'} {' and '.join(following)}.")
        if new := [f"{shown(one.name)} in {one.count:,} texts" for one in subjects if one.is_new]:
            lines.append(f"What is new: {_first_few(new)}.")
        if self.groups:
            moved = (
                f"{verb} {_first_few(names)}"
                for trend, verb in (
                    ("rise", "Growing:"),
                    ("fall", "Falling:"),
                    ("", "Differing between groups:"),
                )
                if (
                    names := [
                        shown(one.name) for one in self if one.findings and one.trend == trend
                    ]
                )
            )
            still = f"No theme differs between the {len(self.groups)} groups by more than chance"
            lines.append(f"{'. '.join(moved) or still}.")
        return lines

    def by_class(self) -> dict[str, list[Theme]]:
        labels = dict.fromkeys(theme.label for theme in self)
        return {label: [theme for theme in self if theme.label == label] for label in labels}

    def _repr_html_(self) -> str:
        from yofo.text.templates import templates  # late, since only a notebook needs Jinja

        return str(templates().get_template("theme.chart.j2").module.chart(self))  # type: ignore[attr-defined]


def _first_few(names: list[str]) -> str:
    more = len(names) - _OPENING_THEMES
    return ", ".join(names[:_OPENING_THEMES]) + f" and {more} more" * (more > 0)
