"""Completing a pipeline run in MLflow from the stages' records."""

from dataclasses import asdict

from pipeline.tracking.live_run import link_parent
from pipeline.tracking.registry import HASHES_TAG, weights_tag
from pipeline.tracking.store import Store
from pipeline.workspace import paths
from pipeline.workspace.fingerprints import digest
from pipeline.workspace.records import Record, all_warnings
from yofo.report.headline import headline


def backfill_run(
    store: Store, parent: str, records: dict[str, Record], again: bool = False
) -> None:
    """Log whatever the parent run lacks of these stages, or all `again`. `records` must include prepare."""
    link_parent(store, parent)
    for stage, record in records.items():
        earlier = store.child(parent, stage)
        logged = earlier and earlier.data.tags.get("yofo.record")
        if again or earlier is None or logged != digest(asdict(record)):
            child = store.open_child(parent, stage)
            store.client.set_tag(child, "yofo.from_record", "true")
            store.complete_child(child, stage, record)
        elif earlier.info.status != "FINISHED":  # MLflow went down on the stage's last call
            store.client.set_terminated(earlier.info.run_id)
    points, files = [], [paths.PARAMS]
    if trained := records.get("train"):  # under auto, the recipe is known only now
        points += trained.points
        store.log_params(
            parent, {k: v for k, v in trained.params.items() if k.startswith("fitted.")}
        )
        store.client.set_tag(parent, "yofo.recipe", trained.params["model.name"])
        store.client.set_tag(parent, "yofo.supervision", trained.params["model.supervision"])
        if store.takes_texts and paths.HASHES.exists():
            files.append(paths.HASHES)
            store.client.set_tag(parent, HASHES_TAG, weights_tag(paths.MODEL))
    if scored := records.get("evaluate"):
        points += [*scored.points, scored.metrics]
        files += [paths.METRICS, paths.REPORT]
        store.log_class_table(parent, scored.metrics)
        store.lead_with(parent, headline(scored.metrics))
    store.log_points(parent, points, store.logged_steps(parent))
    for path in files:
        store.log_artifact(parent, path)
    store.log_warnings(parent, all_warnings(records))
    store.client.set_tag(parent, "yofo.data_digest", records["prepare"].outputs_digest)
