"""Stage: the prediction and the rationale of every text in every split."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from math import ceil

from pipeline.distributed.extraction import Rows, extracting
from pipeline.runner.stage import run_stage
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record
from yofo.atomic import atomic_path
from yofo.data.tables import RATIONALE_SCHEMA, TableFile, write_table
from yofo.progress import progress_bar
from yofo.run.params import Params

_BLOCK_ROWS = 512


def extract(params: Params, live: LiveRun) -> Record:
    tables = {split: TableFile.open(paths.table(paths.PREPARED, split)) for split in paths.SPLITS}
    if params.extract.skip_train:
        tables["train"] = replace(tables["train"], rows=0)
    blocks = (
        block
        for table in tables.values()
        if table.rows
        for block in table.blocks(["id", "text", "label"], _BLOCK_ROWS)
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
            blocks, tables["train"].aspect, params.extract.batch_tokens, params.device
        ) as done,
        progress_bar("extract", sum(table.rows for table in tables.values()), "text") as bar,
        atomic_path(paths.RATIONALES) as folder,
    ):
        for split, table in tables.items():
            counts: Counter[str] = Counter()
            own = counted(islice(done, ceil(table.rows / _BLOCK_ROWS)), counts)
            path = paths.table(folder, split)
            write_table(path, own, RATIONALE_SCHEMA, table.aspect)
            if table.rows:
                metrics[f"{split}.sparsity"] = counts.pop("kept") / max(1, counts.pop("words"))
                metrics |= {f"{split}.{name}": count for name, count in counts.items()}
        if next(done, None) is not None:  # this also lets Ray Data end before the cluster is left
            raise RuntimeError("More blocks came back than were sent.")
    return Record(metrics, [paths.RATIONALES.as_posix()])


if __name__ == "__main__":
    run_stage("extract", extract)
