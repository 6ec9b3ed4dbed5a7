"""What the report, MLflow and the studies' tables say of a model."""

from typing import Any

from yofo.saving.folder import Model

_CHOICES = "choice", "spelling", "background", "decision"  # what training has to say of each


def model_facts(model: Model) -> dict[str, Any]:
    method, settings = model.method, model.method.settings
    return {
        "layers.count": method.config.layers,
        "layers.frozen": method.encoder.frozen,
        "layers.k": method.layer_targets().count(1.0),
        "model.name": settings.name,
        "model.title": settings.title,
        "model.encoder": settings.encoder.split("/")[-1],
        "model.share": settings.fixed_share,
        "model.choice": " ".join(filter(None, (model.origin.get(key) for key in _CHOICES))),
        "model.aspects": ", ".join(aspect.name for aspect in method.aspects),
        "model.marked": model.origin.get("marked", 0),
        "model.supervision": _supervision(model),
        "model.gated": method.votes is None or method.guarantees.certified,
        "model.decision": getattr(settings, "decision", "balanced"),
        "model.certified": method.guarantees.certified,
        "model.guarantee": method.guarantees.statement,
    }


def _supervision(model: Model) -> str:
    main, *others = aspects = model.method.aspects
    graded = any(aspect.graded for aspect in aspects)
    if model.origin.get("rows") == 0:
        labels = "the classes' names"
    elif others:
        labels = f"{len(aspects)} {'ratings' if graded else 'labels'}"
    elif main.multi:
        labels = "a set of labels"
    else:
        labels = "one rating" if graded else f"one {'binary ' * (len(main.classes) == 2)}label"
    labels += " and unlabelled texts" * model.origin.get("taught", False)
    return labels + (f" and {n} marked examples" if (n := model.origin.get("marked")) else "")
