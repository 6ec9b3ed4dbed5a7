"""The rationales of a table, by the model itself or from the features that its training has stored."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from yofo.data.tables import RATIONALE_SCHEMA, Table, rationale_record, table_of
from yofo.encoder.features import Frozen, View
from yofo.progress import progress_bar
from yofo.rationalizer import Rationalizer
from yofo.runtime.answers import Question
from yofo.runtime.block import Block
from yofo.runtime.prediction import Aspect
from yofo.saving.folder import Model
from yofo.saving.in_torch import torch_explainer
from yofo.training.corpora import Corpora

BLOCK_ROWS = 512
Columns = dict[str, list[Any]]  # id, text and label, of some prepared rows
Rows = list[dict[str, Any]]


def rationale_rows(model: Rationalizer, block: Columns, aspect: Aspect, **options: Any) -> Rows:
    answers = model.explain(block["text"], aspects=aspect.name, **options)
    return [
        rationale_record(*row, aspect)
        for row in zip(block["id"], block["label"], answers, strict=True)
    ]


def explained(model: Rationalizer, prepared: Table) -> Table:
    """The main aspect's predictions and rationales, as the stage `extract` stores them."""

    def records() -> Iterator[dict[str, Any]]:
        for first in range(0, len(prepared), BLOCK_ROWS):
            part = prepared.take(range(first, min(len(prepared), first + BLOCK_ROWS)))
            block = {name: part.column(name) for name in ("id", "label", "text")}
            yield from rationale_rows(model, block, prepared.aspect)
            bar.update(len(block["id"]))

    with progress_bar("explain", len(prepared), "text", disable=len(prepared) <= BLOCK_ROWS) as bar:
        return table_of(records(), RATIONALE_SCHEMA, prepared.aspect)


def reads_features(model: Model) -> bool:
    """Whether its heads read all that they need from one stored layer."""
    method = model.method
    views = method.views(method.settings, method.config)
    return views == [View(method.config.layers)] and not method.settings.ignored.words


def from_features(model: Model, blocks: Iterable[Columns], cache: Path) -> Iterator[Rows]:
    """For the train split in blocks of BLOCK_TEXTS, which are those that training has encoded."""
    method, explainer = model.method, torch_explainer(model, "float32")
    frozen = Frozen(
        method.encoder, method.config, model.record.encoder_digest, method.settings.precision
    )
    question, views = (
        Question(explainer.marker.unit, None, None, True),
        [View(method.config.layers)],
    )
    for block in blocks:
        corpora = Corpora(explainer.by_pieces.splitter, block["text"])
        for first in range(0, len(block["id"]), BLOCK_ROWS):
            ids, labels, texts = (
                block[name][first : first + BLOCK_ROWS] for name in ("id", "label", "text")
            )
            main, words = corpora.predictions(method, texts, frozen, views, cache)[0], Block(texts)
            reading = explainer.by_pieces.reading(
                corpora.pieces(texts), [main.completed(words, model.spelling)]
            )
            answers = explainer.answered(words, reading, [0], question)
            yield [
                rationale_record(*row, method.aspects[0])
                for row in zip(ids, labels, answers, strict=True)
            ]
