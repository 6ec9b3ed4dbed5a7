"""Moving a registry alias, which is what gets served, only to a model that has earned it."""

from contextlib import suppress
from math import hypot
from typing import TYPE_CHECKING

from pipeline.tracking.registry import fetched_model
from pipeline.tracking.store import Store, ignoring
from pipeline.workspace import paths
from pipeline.workspace.fingerprints import digest, digest_files
from pipeline.workspace.records import Record
from yofo.errors import UserError
from yofo.settings import PrepareSettings

if TYPE_CHECKING:
    from mlflow.entities import RunData
    from mlflow.entities.model_registry import ModelVersion

    from yofo.evaluation.comparison import Comparison

_LEAST_ROWS = 100
_FIGURE = "dev.balanced_accuracy"
# Another seed or a trial on fewer rows is still a model of the same data.
_SAME_DATA = {
    *("file", "test_file", "marked_file", "gold", "group", "test_share", "dev_share"),
    *("balance", "max_rows", "demo_rows", "more_files", "unlabelled_file", "cross_validate"),
}


def source_digest(prepare: PrepareSettings) -> str:
    """Of the data and the way that it is labelled, however it is then sampled and split."""
    content = prepare.file and digest_files(paths.INPUTS / prepare.file)
    return digest(prepare.model_dump(exclude=_SAME_DATA, exclude_defaults=True), content)


def offer_alias(store: Store, version: "ModelVersion", alias: str, trained: Record) -> str:
    """Returns what became of the alias, which the run's description gets too."""
    client, name = store.client, version.name
    holder = client.get_registered_model(name).aliases.get(alias)
    if str(holder) == str(version.version):
        return f"It has the alias, as models:/{name}@{alias}."
    objection = "it failed a check in training" if trained.warnings else ""
    if holder and not objection:
        objection = _worse_than(store, version, client.get_model_version(name, holder))
    if objection:
        outcome = f"It does not take the alias {alias}: {objection}."
    else:
        client.set_registered_model_alias(name, alias, version.version)
        outcome = f"It takes the alias{f' from version {holder}' if holder else ''}, as models:/{name}@{alias}."
    store.add_to_note(str(version.run_id), [f"**Version {version.version} of {name}.** {outcome}"])
    return outcome


def _worse_than(store: Store, version: "ModelVersion", holder: "ModelVersion") -> str:
    """Empty unless it is clearly worse. Where the two cannot be compared, it is not."""
    ours, theirs = _run_of(store, version), _run_of(store, holder)
    if ours and theirs and _FIGURE in theirs.metrics and _FIGURE not in ours.metrics:
        return "its accuracy is not known"
    if comparison := _on_the_same_rows(holder):
        return f"against version {holder.version} it is {comparison}" * (
            comparison.verdict == "worse"
        )
    if not (ours and theirs and _FIGURE in theirs.metrics):
        return ""
    digests = "yofo.source_digest", "yofo.data_digest"
    same_data = any(ours.tags[tag] == theirs.tags.get(tag) for tag in digests)
    new, old = ours.metrics[_FIGURE], theirs.metrics[_FIGURE]
    margins = (
        ours.metrics.get(f"{_FIGURE}_high", new) - new,
        old - theirs.metrics.get(f"{_FIGURE}_low", old),
    )
    if not same_data or old - new <= hypot(*margins):
        return ""
    return f"its balanced accuracy on dev is {new:.2%}, and version {holder.version} has {old:.2%} on the same data"


def _on_the_same_rows(holder: "ModelVersion") -> "Comparison | None":
    """As `yofo evaluate --against`, on this run's test rows. None if the holder may have learnt too many of them."""
    from yofo.data.tables import read_table
    from yofo.rationalizer import Rationalizer
    from yofo.run.against import compared, require_comparable

    with suppress(UserError), fetched_model(f"models:/{holder.name}/{holder.version}") as folder:
        model, earlier = (
            Rationalizer.from_pretrained(one, device="cpu") for one in (paths.MODEL, folder)
        )
        require_comparable(model, earlier)
        if earlier.record.knows_its_texts:
            comparison, _ = compared(
                model, earlier, read_table(paths.table(paths.PREPARED, "test"))
            )
            return comparison if comparison.rows >= _LEAST_ROWS else None
    return None


def _run_of(store: Store, version: "ModelVersion") -> "RunData | None":
    with ignoring("RESOURCE_DOES_NOT_EXIST"):
        return store.client.get_run(version.run_id).data if version.run_id else None
    return None
