"""From a source's rows to the tables of train, dev and test, and what was left out."""

from collections.abc import Collection
from typing import Any

from yofo.data.corpus import Corpus, Row
from yofo.data.folds import FEW_A_CLASS, FEW_IN_ALL
from yofo.data.own.overview import rare_class_warnings
from yofo.data.sources import source_of
from yofo.data.splits import make_splits
from yofo.data.tables import Splits, Table, prepared_record, prepared_schema, table_of
from yofo.run.params import Params
from yofo.runtime.prediction import Aspect


def prepare(corpus: Corpus, params: Params) -> Splits:
    settings = params.prepare
    rows, counts = make_splits(corpus, settings, params.seed)
    classes = counts["splits"]["train"]["classes"]
    summary: dict[str, Any] = {"source": settings.source, "aspect": settings.aspect}
    if corpus.own:
        maps = {label.column: label.map for label in settings.labels}
        columns: Collection[str] = maps
        summary |= {"description": settings.file, "text_columns": settings.text}
        summary |= {"label_map": maps[settings.aspect]} if maps[settings.aspect] else {}
    else:
        source = source_of(settings)
        columns, summary["description"] = source.rated or [settings.aspect], source.description

    def table(split: str) -> Table:
        # Gold rationales are for scoring alone, so the tables that training reads have none.
        records = (prepared_record(r, split == "test") | {"labels": labels(r)} for r in rows[split])
        aspect = Aspect(settings.aspect, tuple(classes), multi=settings.multi)
        return table_of(records, prepared_schema(columns), aspect)

    def labels(row: Row) -> dict[str, str | None]:
        known = row.labels or {name: source.classify(rating) for name, rating in row.raw.items()}
        return known | {settings.aspect: row.label}

    warnings = list(corpus.warnings)
    if "unlabelled" not in rows:
        warnings += rare_class_warnings(classes)
        if settings.classes or settings.unlabelled_file:
            warnings.append(
                f"There are over {FEW_A_CLASS} labels a class or {FEW_IN_ALL:,} in all, so it learns from "
                "those alone: not from unlabelled texts or the classes' names."
            )
    return Splits({split: table(split) for split in rows}, summary | counts, warnings)
