"""The few figures that sum a run up, for the terminal and the top of the report."""

from yofo.evaluation.metrics import is_large_enough, judged_split

_WORDS = {
    "test.f1": "word F1",
    "test.heldout_f1": "word F1, held-out rows",
    "baselines.best_window_f1": "word F1 of the best fixed window",
    "test.precision": "precision",
    "test.recall": "recall",
    "test.sparsity": "test words kept",
}
_BASELINES = {"tfidf": "TF-IDF baseline", "embeddings": "embeddings baseline"}
_RETRAINED = {"rationale": "rationales alone", "random": "random spans", "full_text": "full texts"}


def headline(metrics: dict[str, float]) -> list[tuple[str, str]]:
    """Figures that stand together are of the same rows, and their names say of which."""
    if splits := [name for name in ("test", "dev") if f"{name}.mean_error" in metrics]:
        sizes = (metrics.get(f"{name}.rows", 0) for name in ("test", "dev"))
        return _of_score(metrics, splits[0] if is_large_enough(*sizes) else "dev")
    if "test.corrected_rows" in metrics:  # the other figures are of the easy rows alone
        return [
            ("accuracy, corrected rows as wrong", f"{metrics['test.accuracy_with_corrected']:.1%}")
        ]
    rows = [v for k, v in metrics.items() if k.startswith("test.classes.") and k.endswith(".rows")]
    judged = (
        judged_split(rows, metrics.get("test.gold_rows", 0), metrics.get("dev.rows", 0))
        if "dev.rows" in metrics or not rows
        else "test"
    )
    of_sets = any(key.endswith(".micro_f1") for key in metrics)
    # Balanced, since with a rare class the majority alone has a high accuracy.
    figure, short = ("macro_f1", "macro-F1") if of_sets else ("balanced_accuracy", "balanced")
    names = dict(_WORDS)
    for split in dict.fromkeys([judged, "dev"]):
        names[f"{split}.{figure}"] = (
            f"macro-F1 of the {split} labels" if of_sets else f"balanced {split} accuracy"
        )
        if split == judged:
            names |= {
                f"baselines.{k}_{figure}": f"{short} on {split}, {v}" for k, v in _BASELINES.items()
            }
        if split == "test":
            names |= {
                "test.macro_f1": "macro-F1 of the test labels",
                "test.micro_f1": "micro-F1 of the test labels",
            }
            names["test.calibration_error"] = "test calibration error"
    names |= {f"retrain.{k}_{figure}": f"{short} on dev, from {v}" for k, v in _RETRAINED.items()}
    if metrics.get("test.heldout_f1") == metrics.get("test.f1"):
        del names["test.heldout_f1"]
    shown = {key: f"{metrics[key]:.1%}" for key in names if key in metrics}
    if "dev.folds" in metrics:
        names = {key: name.replace("balanced on dev", "the same") for key, name in names.items()}
        names[key := f"dev.{figure}"] = (
            f"{'macro-F1' if of_sets else 'balanced accuracy'}, cross-validated"
        )
        if f"{key}_low" in metrics:
            shown[key] += f" ({metrics[f'{key}_low']:.0%} to {metrics[f'{key}_high']:.0%})"
    return [(names[key], value) for key, value in shown.items()]


def _of_score(metrics: dict[str, float], split: str) -> list[tuple[str, str]]:
    names = {f"{split}.mean_error": f"mean error on {split}"}
    names |= {
        f"baselines.{key}_mean_error": f"the same, {name}" for key, name in _BASELINES.items()
    }
    names[f"{split}.correlation"] = "correlation with the labels"
    figures = [(name, f"{metrics[key]:.3g}") for key, name in names.items() if key in metrics]
    return [
        *figures,
        ("labels within the 90% interval", f"{metrics[f'{split}.interval_coverage']:.1%}"),
    ]
