"""Stage: complete the pipeline run in MLflow from the stages' records. It can be run again."""

from dataclasses import asdict
from pathlib import Path

from pipeline.config.params import has_teach_stage, load_params, workspace_format
from pipeline.process.entry import run_program
from pipeline.process.failures import Outage
from pipeline.tracking.alias import offer_alias, source_digest
from pipeline.tracking.backfill import backfill_run
from pipeline.tracking.live_run import link_parent, open_parent, start_parent
from pipeline.tracking.registry import log_model, register
from pipeline.tracking.store import DeletedExperiment, Store
from pipeline.workspace import paths
from pipeline.workspace.fingerprints import digest
from pipeline.workspace.records import SECTIONS, Record, all_warnings, read_record
from yofo.atomic import write_json
from yofo.data.sources import source_of
from yofo.errors import UserError, log
from yofo.report.headline import headline
from yofo.run.params import Params
from yofo.runtime.text.printable import printable


def main() -> None:
    params = load_params()
    stages = [stage for stage in SECTIONS if stage != "teach" or has_teach_stage()]
    records = {stage: read_record(stage) for stage in stages}
    _refuse_stale(params, records)
    paths.remove_features()
    print(printable(_summary(params, records)))
    try:
        outcome = publish(Store(params.publish, params.prepare.source), params, records)
    except DeletedExperiment as error:
        raise UserError(f"The results are saved. {error} Then run `dvc repro` again.") from None
    except Exception as error:  # from MLflow, SQLAlchemy, HTTP or an artifact store
        raise Outage(
            f"The results are saved, but MLflow did not take them ({type(error).__name__}). "
            "Check that MLFLOW_TRACKING_URI is unset or names a running server, then run `dvc repro` again."
        ) from error
    log.info("%s Compare runs with `yofo ui`.", outcome)


def publish(store: Store, params: Params, records: dict[str, Record]) -> str:
    results = digest([asdict(record) for record in records.values()])
    parent = open_parent(store, params)
    if parent is None and (same := store.find({"yofo.results": results})):
        run = same.info.run_id
        link_parent(store, run)
        if store.takes_texts and not store.holds_texts(run):
            backfill_run(store, run, records, again=True)
        model = _offer_model(store, run, params, records)
        return f"MLflow has this run already. {_about_texts(store, run)} {model}"
    parent = parent or start_parent(store, params)
    backfill_run(store, parent, records)
    model = _offer_model(store, parent, params, records)
    store.client.set_tag(parent, "yofo.results", results)
    store.client.set_terminated(parent)
    paths.OPEN_RUN.unlink()
    return f"The run is in MLflow. {_about_texts(store, parent)} {model}"


def _about_texts(store: Store, parent: str) -> str:
    """From what the run holds, since an earlier setting may have logged more than this one would."""
    holds = store.holds_texts(parent)
    store.client.set_tag(parent, "yofo.texts", str(holds).lower())
    if holds:
        where = "the workspace's own store" if store.is_own else "this shared store"
        return f"The data's texts are in {where}."
    if store.settings.log_texts is False:
        return "The data's texts are left out, as publish.log_texts asks."
    upgrade = ", and workspace_format in dvc.yaml to 2" if workspace_format() == 1 else ""
    return (
        "The data's texts are left out, since this is a shared store. To send them, set "
        f"publish.log_texts to true{upgrade}."
    )


def _offer_model(store: Store, parent: str, params: Params, records: dict[str, Record]) -> str:
    store.label(parent)
    model, settings = log_model(store, parent), params.publish
    outcome = f"Its model is models:/{model}."
    if settings.register_as is not None:
        store.client.set_tag(parent, "yofo.source_digest", source_digest(params.prepare))
        version = register(store, parent, model, settings.register_as)
        outcome = f"Its model is models:/{version.name}/{version.version}."
        if settings.alias:
            outcome += f" {offer_alias(store, version, settings.alias, records['train'])}"
    write_json(paths.LAST_RUN, paths.mlflow_ids(Path()) | {"model": outcome})
    return outcome


def _refuse_stale(params: Params, records: dict[str, Record]) -> None:
    current = params.flat()
    for stage, record in records.items():
        for key, value in record.params.items():
            if current.get(key, value) != value:
                raise UserError(
                    f"{key} is {current[key]!r}, but the {stage} stage ran with {value!r}. Run `dvc repro`."
                )


def _summary(params: Params, records: dict[str, Record]) -> str:
    data, trained = source_of(params.prepare).description, records["train"].params
    lines = [f"\n{params.prepare.aspect} in {data}, {trained['model.title']}"]
    lines += filter(None, [trained["model.choice"]])
    lines += [f"It learnt from {trained['model.supervision']}."] * bool(trained.get("model.marked"))
    lines += [f"  {name:<42}{value}" for name, value in headline(records["evaluate"].metrics)]
    lines += [f"Warning: {warning}" for warning in all_warnings(records)]
    return "\n".join([*lines, f"Report: {paths.REPORT.resolve()}"])


if __name__ == "__main__":
    run_program(main)
