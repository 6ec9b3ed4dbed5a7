"""The few figures that sum a run up, for the terminal and the top of the report."""

from yofo.evaluation.metrics import judged_split

_HEADLINE = {
    "test.f1": "word F1",
    "test.heldout_f1": "word F1, held-out rows",
    "baselines.best_window_f1": "word F1 of the best fixed window",
    "test.precision": "precision",
    "test.recall": "recall",
    "test.macro_f1": "macro-F1 of the test labels",
    "test.micro_f1": "micro-F1 of the test labels",
    "dev.macro_f1": "macro-F1 of the dev labels",
    "baselines.tfidf_macro_f1": "macro-F1, TF-IDF baseline",
    "baselines.embeddings_macro_f1": "macro-F1, frozen embeddings baseline",
    "test.balanced_accuracy": "balanced test accuracy",
    "dev.balanced_accuracy": "balanced dev accuracy",
    "baselines.tfidf_balanced_accuracy": "balanced, TF-IDF baseline",
    "baselines.embeddings_balanced_accuracy": "balanced, frozen embeddings baseline",
    "test.calibration_error": "calibration error",
    "test.sparsity": "test words kept",
    # Balanced, since with a rare class the majority alone has a high accuracy.
    "retrain.rationale_balanced_accuracy": "balanced, retrained on rationales",
    "retrain.random_balanced_accuracy": "balanced, retrained on random spans",
    "retrain.full_text_balanced_accuracy": "balanced, trained on full texts",
}
_OF_TEST_LABELS = ("test.macro_f1", "test.balanced_accuracy", "test.calibration_error")


def headline(metrics: dict[str, float]) -> list[tuple[str, str]]:
    test_rows = [
        v for k, v in metrics.items() if k.startswith("test.classes.") and k.endswith(".rows")
    ]
    on_dev = judged_split(test_rows, metrics.get("test.gold_rows", 0)) == "dev"
    unfit = set(_OF_TEST_LABELS) if on_dev and "dev.rows" in metrics else set()
    if "dev.micro_f1" in metrics or "test.micro_f1" in metrics:  # a text has several labels
        unfit |= {key for key in _HEADLINE if "balanced" in key}
    else:
        unfit.add("dev.macro_f1")
    return [
        (name, f"{metrics[key]:.3f}")
        for key, name in _HEADLINE.items()
        if key in metrics
        and key not in unfit
        and not (key == "test.heldout_f1" and metrics[key] == metrics["test.f1"])
    ]
