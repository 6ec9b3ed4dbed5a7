"""The base of all settings, and those of the data. A field's description is its comment in params.yaml."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from yofo.targets.label_set import LabelSet
from yofo.targets.one_class import OneClass
from yofo.targets.score import Score
from yofo.targets.target import Target
from yofo.text.values import as_text

NO_QUERY = "off"


def about(description: str, **limits: Any) -> Any:
    return Field(description=description, **limits)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class LabelSettings(Section):
    column: str
    map: dict[str, str | None] | None = None  # None has it worked out from the values
    multi: bool = False  # a cell holds any number of labels
    score: bool = False  # a cell holds a number, which is predicted as one

    @classmethod
    def of(cls, column: str, kind: str, known: dict[str, str | None] | None = None) -> Self:
        return cls(column=column, map=known, multi=kind == LabelSet.kind, score=kind == Score.kind)

    @property
    def target(self) -> Target:
        """It does not know its classes yet."""
        return LabelSet() if self.multi else Score() if self.score else OneClass()

    @field_validator("map", mode="before")
    @classmethod
    def _numbers_need_no_quotes(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {as_text(key): as_text(name) or None for key, name in given.items()}


class PrepareSettings(Section):
    source: str = about(
        "file, demo (synthetic), beer-small, beer, beer-correlated, hotel-small, hotel or movies",
        default="demo",
    )
    aspect: str = about("the label to predict and explain", default="service")
    file: str | None = about("source file: its name in data/", default=None)
    encoding: str | None = about("source file: its encoding; null detects it", default=None)
    header: bool = about("source file: false numbers the columns from 1", default=True)
    text: list[str] = about("source file: the text columns, which are joined", default=[])
    query: str | None = about(
        f"source file: the column of what each label is about; {NO_QUERY} never asks for one",
        default=None,
    )
    labels: list[LabelSettings] = about(
        "source file: each label column, and its map from values or ranges to classes", default=[]
    )
    where: dict[str, list[str]] = about(
        "source file: read only the rows with one of these values in each column", default={}
    )
    min_class_rows: int = about("source file: a class with fewer rows is left out", default=1, ge=1)
    split: str | None = about("source file: the column that says train, dev or test", default=None)
    group: str | None = about(
        "source file: rows that share this column's value stay in one split", default=None
    )
    test_file: str | None = about("source file: a test file in data/", default=None)
    gold: str | None = about(
        "source file: the test file's column of rationales; null finds it by name", default=None
    )
    marked_file: str | None = about(
        "source file: a file in data/ of texts with the right words marked, to learn from",
        default=None,
    )
    more_files: list[str] = about(
        "source file: files in data/ with more rows, such as a sheet of `yofo suggest`", default=[]
    )
    unlabelled_file: str | None = about(
        "source file: a file in data/ of texts without labels, to learn from", default=None
    )
    classes: dict[str, str] = about(
        "source file: classes by their names, each with a description that may be empty", default={}
    )
    cross_validate: bool = about(
        "source file: hold rows out only to judge by, and then learn from all but test",
        default=False,
    )
    test_share: float = about(
        "source file: share of rows kept apart for the final figures", default=0.1, ge=0, lt=1
    )
    dev_share: float = about(
        "share of rows for dev, where the source has no dev file", default=0.15, gt=0, lt=1
    )
    balance: bool = about("down-sample train and dev to equal classes", default=True)
    max_rows: int | None = about(
        "cap on train rows, and on dev rows; a file's dev and test get a quarter",
        default=None,
        ge=4,
    )
    decorrelate: bool = about(
        "keep the rows whose rating the other ratings predict worst", default=False
    )
    correlate: bool = about(
        "keep the rows whose rating agrees most with the other ratings", default=False
    )
    target_correlation: float = about(
        "the mean correlation with the other aspects to reach", default=0.35, ge=0, le=1
    )
    demo_rows: int = about("synthetic reviews for train and dev", default=2000, ge=20)
    demo_correlation: float = about(
        "correlation between the synthetic aspects", default=0.3, ge=0, le=1
    )

    @property
    def target(self) -> Target:
        """That of the main label. Sets of labels have no other column beside them."""
        return self.labels[0].target if self.labels else OneClass()

    @property
    def query_column(self) -> str | None:
        return None if self.query == NO_QUERY else self.query

    @property
    def files_beside(self) -> list[str]:
        """Those that are read with the main one."""
        names = self.test_file, self.marked_file, self.unlabelled_file, *self.more_files
        return [name for name in names if name]

    @field_validator("classes", mode="before")
    @classmethod
    def _names_need_no_description(cls, given: Any) -> Any:
        given = dict.fromkeys(given) if isinstance(given, list) else given
        if not isinstance(given, dict):
            return given
        return {as_text(name).strip(): as_text(text).strip() for name, text in given.items()}

    @model_validator(mode="after")
    def _label_sets_stand_alone(self) -> Self:
        if self.labels[1:] and any(label.multi or label.score for label in self.labels):
            raise ValueError(
                "a column with scores or sets of labels has to be the only one. Name one --label"
            )
        return self

    @model_validator(mode="after")
    def _resamples_one_way(self) -> Self:
        if self.correlate and self.decorrelate:
            raise ValueError("correlate and decorrelate are both true. Set one of them to false")
        return self
