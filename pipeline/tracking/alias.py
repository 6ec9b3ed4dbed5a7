"""Moving a registry alias, which is what gets served, only to a model that has earned it."""

from contextlib import suppress
from math import hypot
from typing import TYPE_CHECKING

from pipeline.tracking.registry import fetched_model
from pipeline.tracking.store import Store, ignoring
from pipeline.workspace import paths
from pipeline.workspace.fingerprints import digest, digest_files
from pipeline.workspace.records import Record
from yofo.data.files.sheet import listed
from yofo.data.seen import unpacked_keys
from yofo.errors import UserError
from yofo.settings import PrepareSettings

if TYPE_CHECKING:
    from mlflow.entities import RunData
    from mlflow.entities.model_registry import ModelVersion

    from yofo.evaluation.comparison import Comparison
    from yofo.rationalizer import Rationalizer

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
        objection = _objection(store, version, client.get_model_version(name, holder))
    if objection:
        outcome = f"It does not take the alias {alias}: {objection}."
    else:
        client.set_registered_model_alias(name, alias, version.version)
        outcome = f"It takes the alias{f' from version {holder}' if holder else ''}, as models:/{name}@{alias}."
    store.add_to_note(str(version.run_id), [f"**Version {version.version} of {name}.** {outcome}"])
    return outcome


def _objection(store: Store, version: "ModelVersion", holder: "ModelVersion") -> str:
    """Empty only if the two can be compared, and the new one is not clearly worse."""
    from yofo.rationalizer import Rationalizer

    incomparable = f"it cannot be compared with version {holder.version}"
    by_hand = "If it should be served all the same, move the alias in MLflow"
    try:
        with fetched_model(f"models:/{holder.name}/{holder.version}") as folder:
            earlier = Rationalizer.from_pretrained(folder, device="cpu")
    except UserError:
        return f"{incomparable}, which could not be loaded. {by_hand}"
    model = Rationalizer.from_pretrained(paths.MODEL, device="cpu")
    new, old = (one.explainer.known_aspects[0] for one in (model, earlier))
    if (new.name, new.kind) != (old.name, old.kind) or not {*old.classes} <= {*new.classes}:
        questions = (f"{one.name!r} as {listed(one.classes, 5)}" for one in (old, new))
        return "{}, which predicts {}, where this one predicts {}. {}".format(
            incomparable, *questions, by_hand
        )
    if comparison := _on_the_same_rows(model, earlier):
        return f"against version {holder.version} it is {comparison}" * (
            comparison.verdict == "worse"
        )
    ours, theirs = _run_of(store, version), _run_of(store, holder)
    if not (ours and _FIGURE in ours.metrics):
        return "its accuracy is not known"
    if earlier.record.is_unmeasured:
        return ""
    if not (theirs and _FIGURE in theirs.metrics and _share_data(ours, theirs, model, earlier)):
        why = f"they learnt from different data, and under {_LEAST_ROWS} test rows are known to be new to both"
        return f"{incomparable}: {why}. {by_hand}"
    ours_now, theirs_then = ours.metrics[_FIGURE], theirs.metrics[_FIGURE]
    margins = (
        ours.metrics.get(f"{_FIGURE}_high", ours_now) - ours_now,
        theirs_then - theirs.metrics.get(f"{_FIGURE}_low", theirs_then),
    )
    if theirs_then - ours_now <= hypot(*margins):
        return ""
    return f"its balanced accuracy on dev is {ours_now:.2%}, and version {holder.version} has {theirs_then:.2%}"


def _on_the_same_rows(model: "Rationalizer", earlier: "Rationalizer") -> "Comparison | None":
    """As `yofo evaluate --against`, on this run's test rows. None if the earlier model may have learnt too many."""
    from yofo.data.tables import read_table
    from yofo.run.against import compared

    with suppress(UserError):
        if earlier.record.knows_its_texts:
            comparison, _ = compared(
                model, earlier, read_table(paths.table(paths.PREPARED, "test"))
            )
            return comparison if comparison.rows >= _LEAST_ROWS else None
    return None


def _share_data(
    ours: "RunData", theirs: "RunData", model: "Rationalizer", earlier: "Rationalizer"
) -> bool:
    """Whether most of the earlier model's texts are still there or, without its hashes, the source is the same."""
    new, old = (unpacked_keys(one.record.learnt_keys) for one in (model, earlier))
    tags = ("yofo.source_digest", "yofo.data_digest", *["yofo.data"] * (not old))
    return 2 * len(new & old) > len(old) or any(
        ours.tags[tag] == theirs.tags.get(tag) for tag in tags
    )


def _run_of(store: Store, version: "ModelVersion") -> "RunData | None":
    with ignoring("RESOURCE_DOES_NOT_EXIST"):
        return store.client.get_run(version.run_id).data if version.run_id else None
    return None
