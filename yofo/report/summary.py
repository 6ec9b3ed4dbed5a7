"""How good a model is, in plain words, and what to try next."""

from yofo.report.page import Findings

_NOISE = 0.02


def verdict(findings: Findings) -> list[str]:
    if "rows" not in findings.by_class:
        return []
    scores, metrics = findings.by_class, findings.metrics
    rows, right = scores["rows"], round(scores["accuracy"] * scores["rows"])
    low, high = scores["accuracy_low"], scores["accuracy_high"]
    is_set = "confusion" not in scores
    lines = [
        f"The model {'gives exactly the right labels to' if is_set else 'is right on'} {right:,} of {rows:,} "
        f"texts {'in cross-validation' if 'folds' in scores else 'that it did not learn from'} ({right / rows:.0%}). "
        f"On new texts like them, expect {low:.0%} to {high:.0%}."
    ]
    key, name = ("macro_f1", "macro-F1") if is_set else ("balanced_accuracy", "balanced accuracy")
    if (baseline := metrics.get(f"baselines.tfidf_{key}")) is not None:
        lead = (ours := metrics[f"{findings.judged}.{key}"]) - baseline
        relation = (
            "about as good as" if abs(lead) <= _NOISE else "ahead of" if lead > 0 else "behind"
        )
        lines.append(
            f"That is {relation} a baseline of word counts: "
            f"its {name} is {ours:.0%}, against {baseline:.0%} for TF-IDF."
        )
    weakest, figures = min(scores["classes"].items(), key=lambda pair: pair[1]["f1"])
    if right < rows:
        lines.append(
            f"Its weakest class is {weakest!r}, with an F1 of {figures['f1']:.0%} on {figures['rows']:,} "
            "texts. More labelled texts of that class are likely to help most."
        )
    if curve := findings.plots["labels"][-2:]:
        (fewer, before), (more, after) = ((p["step"], p["balanced_accuracy"]) for p in curve)
        lines.append(
            f"From {fewer:,} labels to {more:,}, its balanced accuracy went from {before:.0%} to {after:.0%}."
            + " More are likely to help, and `yofo suggest` picks the texts."
            * (after - before > _NOISE)
        )
    return lines
