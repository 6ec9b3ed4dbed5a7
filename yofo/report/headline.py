"""The few figures that sum a run up, for the terminal and the top of the report."""

_HEADLINE = {
    "test.f1": "word F1",
    "test.heldout_f1": "word F1, held-out rows",
    "baselines.best_window_f1": "word F1 of the best fixed window",
    "test.precision": "precision",
    "test.recall": "recall",
    "test.macro_f1": "macro-F1 of the test labels",
    "test.balanced_accuracy": "balanced test accuracy",
    "dev.balanced_accuracy": "balanced dev accuracy",
    "test.sparsity": "test words kept",
    # Balanced, since with a rare class the majority alone has a high accuracy.
    "retrain.rationale_balanced_accuracy": "balanced, retrained on rationales",
    "retrain.random_balanced_accuracy": "balanced, retrained on random spans",
    "retrain.full_text_balanced_accuracy": "balanced, trained on full texts",
}


def headline(metrics: dict[str, float]) -> list[tuple[str, str]]:
    # A test split that is all annotated is there for its rationales, and may hardly have a class.
    annotated = metrics.get("test.gold_rows") == metrics.get("test.rows")
    return [
        (name, f"{metrics[key]:.3f}")
        for key, name in _HEADLINE.items()
        if key in metrics
        and not (annotated and key in ("test.macro_f1", "test.balanced_accuracy"))
        and not (key == "test.heldout_f1" and metrics[key] == metrics["test.f1"])
    ]
