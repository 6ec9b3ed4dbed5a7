"""What the report, MLflow and the studies' tables say of a model."""

from typing import Any

from yofo.saving.folder import Model
from yofo.targets import Score
from yofo.targets.decision import BALANCED


def model_facts(model: Model) -> dict[str, Any]:
    method, settings, record = model.method, model.method.settings, model.record
    return {
        "layers.count": method.config.layers,
        "layers.frozen": method.encoder.frozen,
        "layers.k": method.layer_targets().count(1.0),
        "model.name": settings.name,
        "model.title": settings.title,
        "model.encoder": settings.encoder.split("/")[-1],
        "model.effort": dict(settings).get("effort", ""),
        "model.share": settings.fixed_share,
        "model.choice": " ".join(
            filter(None, [*record.choices, record.background, record.decision])
        ),
        "model.aspects": ", ".join(aspect.name for aspect in method.aspects),
        "model.marked": record.marked,
        "model.supervision": _supervision(model),
        "model.gated": method.votes is None or getattr(settings, "has_gate", False),
        "model.decision": model.calibrations[0].decision if model.calibrations else BALANCED,
        "model.certified": method.guarantees.certified,
        "model.guarantee": method.guarantees.statement,
    }


def _supervision(model: Model) -> str:
    main, *others = aspects = model.method.aspects
    graded = any(aspect.graded for aspect in aspects)
    if model.record.rows == 0:
        labels = "the classes' names"
    elif others:
        labels = f"{len(aspects)} {'ratings' if graded else 'labels'}"
    elif main.kind == Score.kind:
        labels = "one score"
    elif main.link.independent:
        labels = "a set of labels"
    else:
        labels = "one rating" if graded else f"one {'binary ' * (len(main.classes) == 2)}label"
    labels += " and unlabelled texts" * bool(model.record.unlabelled)
    labels += " and a teacher's answers" * bool(model.record.zero_shot)
    return labels + (f" and {n} marked examples" if (n := model.record.marked) else "")
