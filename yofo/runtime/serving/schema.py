"""What is sent and what comes back. These give the OpenAPI schema."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ..explanation import TOP

MOST_TEXTS = 256  # in one request


class Options(BaseModel):
    """Those of `explain`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    unit: Literal["word", "sentence"] | None = None
    aspects: str | tuple[str, ...] | None = None
    sparsity: float | None = Field(default=None, gt=0, le=1)
    label: str | None = None
    marks: bool = True
    top: int = Field(default=TOP, ge=1, description="How many classes get their probability.")


class ExplainRequest(Options):
    texts: list[str | tuple[str, str]] = Field(
        max_length=MOST_TEXTS,
        description="For a model that reads a query, each is a text and its query.",
    )


class Span(BaseModel):
    start: int
    end: int
    score: float


class Word(BaseModel):
    start: int
    end: int
    weight: float


class Label(BaseModel):
    label: str
    probability: float
    spans: list[Span]


class AspectAnswer(BaseModel):
    """A score has `score`, `interval` and `base` in place of the label and the probabilities."""

    label: str | None = None
    probability: float | None = None
    probabilities: dict[str, float] | None = None
    score: float | None = None
    interval: tuple[float, float] | None = None
    base: float | None = None
    spans: list[Span]
    unsure: bool
    words: list[Word] | None = None
    labels: list[Label] | None = None
    evidence_for: str | None = None
    withheld: str | None = None


class Answer(BaseModel):
    text: str
    query: str | None = None
    aspects: dict[str, AspectAnswer]
    truncated: bool
    certified: bool
    note: str | None = None
    model: str = Field(description="The digest of the model that answered.")


class Question(BaseModel):
    type: str
    criteria: Any = None


class SystemOneRequest(BaseModel):
    """The name of the model and the instructions are passed over."""

    state: str
    questions: dict[str, Question] = Field(min_length=1, max_length=MOST_TEXTS)
