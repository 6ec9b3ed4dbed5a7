"""How good a model is, in plain words, and what to try next."""

from collections.abc import Callable

from yofo.methods.effort import FAST, NORMAL
from yofo.report.findings import Findings
from yofo.targets.decision import BALANCED
from yofo.targets.metrics import clearly_differ

_NOISE, _MOST_NAMED = 0.02, 5
_BASELINES = {"tfidf": "TF-IDF, a baseline of word counts", "embeddings": "the frozen embeddings"}


def verdict(findings: Findings, shown: Callable[[str], str] = repr) -> list[str]:
    """`shown` writes a class's name."""
    if findings.scores:
        return _about_error(findings)
    return [*_about_accuracy(findings, shown), *_about_teacher(findings)]


def _about_error(findings: Findings) -> list[str]:
    scores = findings.by_class
    theirs = [
        f"{value:.3g} for ridge regression on {title.partition(',')[0]}"
        for baseline, title in _BASELINES.items()
        if (value := findings.metrics.get(f"baselines.{baseline}_mean_error")) is not None
    ]
    others = ", ".join([*theirs, f"{scores['constant_mean_error']:.3g} for the median alone"])
    return [
        f"On {scores['rows']:,} texts that it did not learn from, the model is off by {scores['mean_error']:.3g} on "
        f"average, against {others}.",
        f"Its 90% interval holds {scores['interval_coverage']:.0%} of their labels.",
        *[f"Against the earlier model it is {findings.comparison}."] * bool(findings.comparison),
    ]


def about_effort(findings: Findings) -> list[str]:
    """What another effort would give."""
    effort = findings.settings["model.effort"]
    if effort == FAST and findings.candidates:
        fast, normal = findings.candidates
        name, form = ("mean error", ".3g") if findings.scores else ("balanced accuracy", ".1%")
        return [
            f"After {findings.sample_rows:,} labelled texts, its {name} is {fast.accuracy:{form}}, and "
            f"{normal.accuracy:{form}} at the effort normal. It explains {fast.texts_a_second:,.0f} texts a second, "
            f"against {normal.texts_a_second:,.0f}."
        ]
    if effort == NORMAL and "rows" in findings.by_class:
        return [
            "If you can wait for a better model, --effort best tries larger encoders and fine-tuning."
        ]
    return []


def _on_held_out_rows(findings: Findings) -> list[str]:
    """Where there are more of them than the test split has."""
    metrics, key = findings.metrics, findings.target.figure
    if f"baselines.dev_tfidf_{key}" not in metrics or metrics["dev.rows"] <= metrics["test.rows"]:
        return []
    theirs = [
        f"{metrics[name]:.0%} for {title.partition(',')[0]}"
        for baseline, title in _BASELINES.items()
        if (name := f"baselines.dev_{baseline}_{key}") in metrics
    ]
    how = "In cross-validation on" if "dev.folds" in metrics else "On"
    return [
        f"The {metrics['test.rows']:,} test texts are too few to rank them. {how} {metrics['dev.rows']:,} other "
        f"texts, it has {metrics[f'dev.{key}']:.0%}, against {' and '.join(theirs)}."
    ]


def _about_teacher(findings: Findings) -> list[str]:
    scores, target, lines = findings.figures.get("teacher", {}), findings.target, []
    if "rows" in scores:
        lines.append(
            f"On {scores['rows']:,} labelled texts, the teacher's {target.figure_name} is "
            f"{scores[target.figure]:.0%}, and the model's is {scores[f'student_{target.figure}']:.0%}."
        )
    if "agreement" in scores:
        lines.append(
            f"The model agrees with its teacher on {scores['agreement']:.0%} of {scores['agreement_rows']:,} "
            "texts whose answers it was not given. Both may be wrong, which only labels can show."
        )
    if scores:
        lines.append(
            f"The teacher labelled {scores['texts_a_second']:,.1f} texts a second, and the model labels "
            f"{scores['student_texts_a_second']:,.0f}."
        )
    return lines


def _about_accuracy(findings: Findings, shown: Callable[[str], str]) -> list[str]:
    if "rows" not in findings.by_class:
        return []
    scores, metrics = findings.by_class, findings.metrics
    rows, right = scores["rows"], round(scores["accuracy"] * scores["rows"])
    low, high = scores["accuracy_low"], scores["accuracy_high"]
    is_set = "confusion" not in scores
    if "corrected_rows" in scores:  # a warning says why the other figures flatter it
        return []
    lines = [
        f"The model {'gives exactly the right labels to' if is_set else 'is right on'} {right:,} of {rows:,} "
        f"texts {'in cross-validation' if 'folds' in scores else 'that it did not learn from'} ({right / rows:.0%}). "
        f"On new texts like them, expect {low:.0%} to {high:.0%}."
    ]
    key, name = findings.target.figure, findings.target.figure_name
    if unmeasured := [
        name for name in findings.target.classes if not scores["classes"].get(name, {}).get("rows")
    ]:
        names = ", ".join(map(shown, unmeasured[:_MOST_NAMED])) + " and others" * (
            len(unmeasured) > _MOST_NAMED
        )
        lines.append(f"These figures leave out {names}, since none of those texts has that label.")
    if findings.comparison:
        lines.append(f"Against the earlier model it is {findings.comparison}.")
    relations = []
    for baseline, title in _BASELINES.items():
        theirs = metrics.get(f"baselines.{baseline}_{key}", 0)
        # With a row or two a class, a fold's baseline has not seen the classes that it is asked for.
        if theirs > (0 if is_set else 1 / len(findings.target.classes)):
            ours, size = metrics[f"{findings.judged}.{key}"], findings.effective_rows
            relation = "ahead of" if ours > theirs else "behind"
            relation = (
                relation if clearly_differ(ours, size, theirs, size) else "too close to tell from"
            )
            relations.append(f"{relation} {title} ({theirs:.0%})")
    if relations:
        lines.append(f"Its {name} is {ours:.0%}, which is {', and '.join(relations)}.")
    if any(relation.startswith("too close") for relation in relations):
        lines += _on_held_out_rows(findings)
    if relations and findings.settings.get("model.decision", BALANCED) != BALANCED:
        lines.append(
            "Your decision rule gives up some of that figure, and the baselines have none."
        )
    confusion = scores.get("confusion", {}).items()
    if confused := [(n, a, b) for a, row in confusion for b, n in row.items() if a != b]:
        count, label, guess = max(confused)
        lines.append(
            f"Its most frequent mistake is to take {shown(label)} for {shown(guess)}, in {count:,} "
            f"text{'s' * (count > 1)}."
        )
    weakest, figures = min(
        (pair for pair in scores["classes"].items() if pair[1]["rows"] or is_set),
        key=lambda pair: pair[1]["f1"],
    )
    if right < rows and len(scores["classes"]) > 2:
        lines.append(
            f"Its weakest class is {shown(weakest)}, with an F1 of {figures['f1']:.0%} on {figures['rows']:,} "
            "texts. More labelled texts of that class are likely to help most."
        )
    for aspect, (hits, texts) in findings.other_aspects.items():
        if texts:
            lines.append(
                f"For {shown(aspect)}, it is right on {hits:,} of {texts:,} held-out texts ({hits / texts:.0%})."
            )
    if curve := findings.plots["labels"][-2:]:
        (fewer, before), (more, after) = ((p["step"], p["balanced_accuracy"]) for p in curve)
        lines.append(
            f"From {fewer:,} labels to {more:,}, its balanced accuracy went from {before:.0%} to {after:.0%}."
            + " More are likely to help, and `yofo suggest` picks the texts."
            * (after - before > _NOISE)
        )
    return lines
