"""The folds of a cross-validated model. They score it, and are no part of its folder."""

from copy import deepcopy
from pathlib import Path

import torch
from safetensors.torch import load_file, save

from yofo.atomic import atomic_path
from yofo.runtime.calibration import Familiarity
from yofo.runtime.spelling import Spelling
from yofo.saving.folder import CENTRES, Model


def fold_model(model: Model, fold: int) -> Model:
    """The model as it was without the rows of that fold. The two share their encoder."""
    weights, known = dict(model.folds[fold]), model.familiarity
    centres = weights.pop(CENTRES, None)
    spelling = Spelling.among({name: w.numpy() for name, w in weights.items()})
    weights = {
        name: w for name, w in weights.items() if not (spelling and name in spelling.arrays())
    }
    method = deepcopy(model.method, {id(model.method.encoder): model.method.encoder})
    method.votes[0].load_state_dict(weights)
    own = Familiarity(centres.numpy(), known.threshold) if known and centres is not None else None
    return model._replace(method=method, familiarity=own, spelling=spelling)


def save_folds(path: Path, model: Model) -> None:
    named = {
        f"{n}.{key}": w.clone() for n, fold in enumerate(model.folds) for key, w in fold.items()
    }
    with atomic_path(path) as draft:
        draft.write_bytes(save(named))


def with_folds(model: Model, path: Path) -> Model:
    folds: list[dict[str, torch.Tensor]] = [{} for _ in range(model.origin.get("folds", 0))]
    for name, weights in load_file(path).items() if folds else ():
        number, _, key = name.partition(".")
        folds[int(number)][key] = weights
    return model._replace(folds=folds)
