"""`yofo explain --workers`: blocks of rows are explained and written out on Ray Data."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from pipeline.distributed.cluster import ray_cluster
from yofo.errors import UserError
from yofo.report.writers import WRITERS, Answer, Layout

Rows = list[tuple[str, dict[str, Any]]]  # each text, with its input row


def written_on_ray(
    blocks: Iterable[Rows], form: str, layout: Layout, workers: int
) -> Iterator[tuple[str, int]]:
    """The header, and then each block's part of the output with its number of rows, in order.

    In `form`, a row must not depend on the others.
    """
    with ray_cluster():
        import ray

        from pipeline.distributed.node_check import require_usable_nodes
        from pipeline.distributed.ray_data import map_ordered

        if workers > (cpus := int(ray.cluster_resources().get("CPU", 0))):
            raise UserError(
                f"--workers is {workers}, and Ray has {cpus} CPUs. Ask for fewer, or set RAY_ADDRESS."
            )
        if os.environ.get("RAY_ADDRESS"):
            require_usable_nodes([], False)
        yield _written(form, layout, []), 0
        yield from map_ordered(partial(_writer, form, layout), blocks, False, workers)


def _writer(form: str, layout: Layout, _needs: object) -> Callable[[Rows], tuple[str, int]]:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"  # a worker has one CPU
    header = _written(form, layout, [])
    return lambda rows: (_written(form, layout, rows).removeprefix(header), len(rows))


def _written(form: str, layout: Layout, rows: Rows) -> str:
    answers = map(Answer, layout.explain([text for text, _ in rows]), (cells for _, cells in rows))
    return "".join(map(str, WRITERS[form](answers, layout)))
