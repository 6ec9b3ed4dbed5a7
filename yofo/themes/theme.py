"""Themes and their quotes."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Kind = Literal["subject", "general", "other"]
NO_THEME = "no theme"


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
        name: A few of its own words.
        label: The class that it is evidence for.
        kind: `subject`; `general` for blame or praise that names none; or `other` for what fits nowhere.
        count: The texts that have it.
        share: Those as a share of all texts.
        clauses: Each of its clauses, the most typical first.
        by: The count in each group, if the texts were split by a column.
        findings: What differs or grows between those groups by more than chance.
    """

    name: str
    label: str
    kind: Kind
    count: int
    share: float
    clauses: list[Quote] = field(repr=False)
    by: dict[str, int] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)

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
        split = {"by": self.by, "findings": self.findings} if self.by else {}
        return plain | {"quotes": [quote._asdict() for quote in self.quotes]} | split


class Themes(list[Theme]):
    """A list with the subjects first, by size. It shows as a bar chart in a notebook."""

    texts = 0  # that were read
    groups: dict[str, int] | None = None  # the number of texts in each, if they were split

    def by_class(self) -> dict[str, list[Theme]]:
        labels = dict.fromkeys(theme.label for theme in self)
        return {label: [theme for theme in self if theme.label == label] for label in labels}

    def _repr_html_(self) -> str:
        from yofo.text.templates import templates  # late, since only a notebook needs Jinja

        return str(templates().get_template("theme.chart.j2").module.chart(self))  # type: ignore[attr-defined]
