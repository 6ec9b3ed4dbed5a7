"""Stage: the metrics, the plots and the report."""

from functools import partial

from pipeline.runner.stage import run_stage
from pipeline.runner.tables import read_held_out, read_splits, read_tables, with_answers
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace import paths
from pipeline.workspace.records import Record, read_record
from yofo.atomic import atomic_path, write_json, write_text
from yofo.rationalizer import Rationalizer
from yofo.report.outputs import as_csv
from yofo.report.page import render_report
from yofo.run.evaluate import Context, evaluate
from yofo.run.params import Params

# MLflow's curves: the plot, the key and the factor that make a step of its x, and its y.
_CURVES = {
    "dev.kept_by_layer": ("layers", "layer", 1, "kept"),
    "accuracy_by_percent_kept": ("accuracy", "kept", 100, "accuracy"),
    "test.f1_by_percent_kept": ("shares", "percent", 1, "f1"),
    "accuracy_by_percent_answered": ("answered", "percent", 1, "accuracy"),
}


def evaluate_stage(params: Params, live: LiveRun) -> Record:
    load = partial(Rationalizer.from_pretrained, device=params.device)
    prepared, trained, retrained, full = map(
        read_record, ("prepare", "train", "retrain", "full_text")
    )
    judge = load(paths.CLASSIFIERS / "full_text") if retrained.metrics else None
    context = Context(
        read_held_out(params),
        trained.curves,
        retrained.metrics | full.metrics,
        full.suspects,
        judge,
    )
    splits = with_answers(read_splits()._replace(warnings=prepared.warnings))
    findings = evaluate(load(paths.MODEL), splits, params, read_tables(paths.RATIONALES), context)
    write_text(paths.REPORT, render_report(findings))
    write_text(paths.ERRORS, as_csv(findings.errors))
    write_json(paths.METRICS, findings.figures)
    with atomic_path(paths.PLOTS) as folder:
        for name, points in findings.plots.items():
            write_json(folder / f"{name}.json", points)
    outputs = [path.as_posix() for path in (paths.METRICS, paths.REPORT, paths.ERRORS, paths.PLOTS)]
    curves = [
        {"step": round(factor * point[x]), name: point[y]}
        for name, (plot, x, factor, y) in _CURVES.items()
        for point in findings.plots[plot]
    ]
    warnings = [w for w in findings.warnings if w not in splits.warnings + trained.warnings]
    return Record(findings.metrics, outputs, {"": curves}, warnings)


if __name__ == "__main__":
    run_stage("evaluate", evaluate_stage)
