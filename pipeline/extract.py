"""Stage: the prediction and the rationale of every text in every split."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from pipeline import layout
from pipeline.records import Record
from pipeline.stage import run_stage
from pipeline.tracking import LiveRun
from yofo.atomic import atomic_path
from yofo.data.tables import RATIONALE_SCHEMA, Table, read_table, write_table
from yofo.progress import progress_bar
from yofo.rationalizer import Rationalizer
from yofo.settings import Params

_BLOCK_ROWS = 512


def extract(params: Params, live: LiveRun) -> Record:
    model = Rationalizer.from_pretrained(layout.MODEL)
    tables = {split: read_table(layout.table(layout.PREPARED, split)) for split in layout.SPLITS}
    metrics: dict[str, float] = {}
    bar = progress_bar("extract", sum(map(len, tables.values())), "text")

    def blocks(table: Table, counts: Counter[str]) -> Iterator[list[dict[str, Any]]]:
        for block in table.rows.select_columns(["id", "text", "label"]).iter(_BLOCK_ROWS):
            explained = model.explain(block["text"], batch_tokens=params.extract.batch_tokens)
            rows = []
            for name, label, explanation in zip(
                block["id"], block["label"], explained, strict=True
            ):
                found = explanation.aspects[table.aspect]
                counts["words"] += len(found.drop_layers)
                counts["kept"] += found.drop_layers.count(None)
                counts["truncated_texts"] += explanation.truncated
                counts["empty_rationales"] += not found.spans
                rows.append(
                    vars(found)
                    | {
                        "id": name,
                        "text": explanation.text,
                        "label": label,
                        "prediction": found.label,
                    }
                    | {"spans": [vars(span) for span in found.spans]}
                )
            bar.update(len(rows))
            yield rows

    with bar, atomic_path(layout.RATIONALES) as folder:
        for split, table in tables.items():
            counts: Counter[str] = Counter()
            write_table(
                layout.table(folder, split),
                blocks(table, counts),
                RATIONALE_SCHEMA,
                table.aspect,
                table.classes,
            )
            if len(table):
                metrics[f"{split}.sparsity"] = counts["kept"] / max(1, counts["words"])
                metrics |= {
                    f"{split}.{name}": counts[name]
                    for name in ("truncated_texts", "empty_rationales")
                }
    return Record(metrics, [layout.RATIONALES.as_posix()])


if __name__ == "__main__":
    run_stage("extract", extract)
