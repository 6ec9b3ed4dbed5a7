"""From a source's rows to the tables of train, dev and test, and what was left out."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from yofo.data.corpus import Corpus, Row
from yofo.data.folds import FEW_A_CLASS
from yofo.data.own.overview import rare_class_warnings
from yofo.data.sources import source_of
from yofo.data.splits import make_splits
from yofo.data.tables import Splits, Table, prepared_record, prepared_schema, table_of
from yofo.data.unlabelled import spare_rows
from yofo.run.params import Params


def prepare(corpus: Corpus, params: Params) -> Splits:
    settings = params.prepare
    rows, counts = make_splits(corpus, settings, params.seed)
    classes = counts["splits"]["train"]["classes"]
    summary: dict[str, Any] = {"source": settings.source, "aspect": settings.aspect}
    if corpus.from_user:
        maps = {label.column: label.map for label in settings.labels}
        columns: Collection[str] = maps
        summary |= {"description": settings.file, "text_columns": settings.text}
        summary |= {"query_column": settings.query_column} if settings.query_column else {}
        summary |= {"label_map": maps[settings.aspect]} if maps[settings.aspect] else {}
    else:
        source = source_of(settings)
        columns, summary["description"] = source.rated or [settings.aspect], source.description

    aspect = settings.target.aspect(settings.aspect, classes, [row.label for row in rows["train"]])

    def table(members: list[Row], with_gold: bool = False) -> Table:
        records = (prepared_record(row, with_gold) | {"labels": labels(row)} for row in members)
        return table_of(records, prepared_schema(columns), aspect)

    def labels(row: Row) -> dict[str, str | None]:
        known = row.labels or {name: source.classify(rating) for name, rating in row.raw.items()}
        return known | {settings.aspect: row.label}

    # Where labels are few in all, a rare class is no surprise.
    sizes = Counter(classes) + Counter(
        counts["splits"]["dev"]["classes"] if settings.cross_validate else ()
    )
    is_large = not settings.cross_validate or sizes.total() > FEW_A_CLASS * len(classes)
    warnings = [*corpus.warnings, *(rare_class_warnings(sizes) if is_large else [])]
    # Gold rationales are for scoring alone, so the tables that training reads have none.
    tables = {split: table(members, with_gold=split == "test") for split, members in rows.items()}
    spare = spare_rows(
        corpus, [row for members in rows.values() for row in members], settings, params.seed
    )
    return Splits(tables, summary | counts, warnings, table(spare) if spare else None)
