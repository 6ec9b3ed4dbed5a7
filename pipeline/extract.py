"""Stage: the prediction and the rationale of every text in every split."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from math import ceil

from pipeline.distributed.extraction import extracting
from pipeline.runner.stage import run_stage
from pipeline.runner.tables import features_folder, read_held_out
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record
from yofo.atomic import atomic_path
from yofo.data.tables import RATIONALE_SCHEMA, TableFile, write_table
from yofo.encoder.features import BLOCK_TEXTS
from yofo.progress import progress_bar
from yofo.run.extract import BLOCK_ROWS, Rows, from_features, reads_features
from yofo.run.params import Params
from yofo.saving.folder import load_model

_COLUMNS = ["id", "text", "label"]


def extract(params: Params, live: LiveRun) -> Record:
    tables = {split: TableFile.open(paths.table(paths.PREPARED, split)) for split in paths.SPLITS}
    if params.extract.skip_train:
        tables["train"] = replace(tables["train"], rows=0)
    model, at_hand = load_model(paths.MODEL), dict[str, Iterator[Rows]]()
    # The model may have learnt from dev, whose rationales are then those of the fold that had not.
    if held_out := read_held_out(params):
        at_hand["dev"] = iter([held_out.take(range(tables["dev"].rows)).rows.to_list()])
    if tables["train"].rows and reads_features(model) and not os.environ.get("RAY_ADDRESS"):
        at_hand["train"] = from_features(
            model, tables["train"].blocks(_COLUMNS, BLOCK_TEXTS), features_folder(params)
        )
    blocks = (
        block
        for split, table in tables.items()
        if table.rows and split not in at_hand
        for block in table.blocks(_COLUMNS, BLOCK_ROWS)
    )
    metrics: dict[str, float] = {}

    def counted(done: Iterator[Rows], counts: Counter[str]) -> Iterator[Rows]:
        for rows in done:
            for row in rows:
                counts["words"] += len(row["drop_layers"])
                counts["kept"] += row["drop_layers"].count(None)
                counts["truncated_texts"] += row["truncated"]
                counts["empty_rationales"] += not row["spans"]
            bar.update(len(rows))
            yield rows

    with (
        extracting(
            model, blocks, tables["train"].aspect, params.extract.batch_tokens, params.device
        ) as done,
        progress_bar("extract", sum(table.rows for table in tables.values()), "text") as bar,
        atomic_path(paths.RATIONALES) as folder,
    ):
        for split, table in tables.items():
            counts: Counter[str] = Counter()
            rows = at_hand.get(split) or islice(done, ceil(table.rows / BLOCK_ROWS))
            write_table(
                paths.table(folder, split), counted(rows, counts), RATIONALE_SCHEMA, table.aspect
            )
            if table.rows:
                metrics[f"{split}.sparsity"] = counts.pop("kept") / max(1, counts.pop("words"))
                metrics |= {f"{split}.{name}": count for name, count in counts.items()}
        if next(done, None) is not None:  # this also lets Ray Data end before the cluster is left
            raise RuntimeError("More blocks came back than were sent.")
    return Record(metrics, [paths.RATIONALES.as_posix()])


if __name__ == "__main__":
    run_stage("extract", extract)
