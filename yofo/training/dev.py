"""Calibrating and scoring a model on the dev split, from labels alone."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from yofo.methods.inference import predict, predictions_of
from yofo.methods.protocol import Figures, Method, Output
from yofo.runtime.reader import BATCH_TOKENS
from yofo.text.batch import Batch, inference_groups
from yofo.training.loader import Loader
from yofo.training.world import World

_CALIBRATION_TEXTS = 1000


def validate(method: Method, loader: Loader, world: World) -> Figures:
    calibration = calibrate(method, loader, world)
    return dev_figures(method, loader, world) | calibration


def calibrate(method: Method, loader: Loader, world: World) -> Figures:
    return method.calibrate(partial(_word_scores, method, loader, world))


def _word_scores(method: Method, loader: Loader, world: World) -> list[np.ndarray]:
    def load(group: list[int]) -> Batch:  # the gate's scores are needed, and no logits
        return replace(loader.batch([indices[index] for index in group]), only=[])

    indices = world.shard(list(range(min(len(loader.examples), _CALIBRATION_TEXTS))))
    found = predict(method, [loader.examples.texts[index] for index in indices], load=load)
    return world.all_gather([np.stack([one.word_logits for one in text]) for text in found])


@torch.inference_mode()
def dev_figures(method: Method, loader: Loader, world: World) -> Figures:
    """The main aspect's accuracy and, if the method has a gate, how well that works."""
    method.eval()
    groups = world.shard(inference_groups(loader.examples.texts, BATCH_TOKENS))
    batches = world.all_gather([_score(method, loader, group) for group in groups])
    found = {key: np.concatenate([batch[key] for batch in batches]) for key in batches[0]}
    weights = found["weight"]  # they even out the classes, so a weighted mean is a balanced one
    figures = {
        "accuracy": found["right"].mean(),
        "balanced_accuracy": np.average(found["right"], weights=weights),
        "cross_entropy": -np.log(found["chance"].clip(1e-9)).mean(),
    }
    if "keep_chances" in found:
        # The gain is in the label's probability, since a few confident mistakes would swamp a log loss.
        gains, keep = found["chance"] - found["random_chance"], found["keep_chances"]
        figures |= {
            "sparsity": found["kept"].mean() if len(found["kept"]) else 0,
            "place_share": _in_one_place(found["places"], found["kept"]),
            "expected_share": keep.mean(),
            # 1 when every chance is 0 or 1, and 0 when all are alike.
            "decisiveness": keep.var() / max(keep.mean() * (1 - keep.mean()), 1e-9),
            "random_mask_balanced_accuracy": np.average(found["random_right"], weights=weights),
            "gain_over_random": gains.mean(),
            "gain_standard_error": gains.std() / math.sqrt(len(gains)),
        }
    # Rounded, so that two epochs with the same count of right answers tie.
    return {name: round(float(value), 6) for name, value in figures.items()}


def _score(method: Method, loader: Loader, group: list[int]) -> dict[str, Any]:
    batch = replace(loader.batch(group), only=[0]).to(method.device)
    truth, weights, _ = (values[group, 0].numpy() for values in loader.examples.labels)
    target = method.label_targets[0]

    def on_labels(output: Output, prefix: str = "") -> dict[str, Any]:
        chances = method.probabilities(output, 0)
        right, likelihoods = target.correct(chances, truth), target.likelihoods(chances, truth)
        return {f"{prefix}right": right, f"{prefix}chance": likelihoods.prod(1)}

    found = on_labels(output := method(batch)) | {"weight": weights}
    if output.selections:
        moved = method.random_mask(output.selections[-1].mask, batch, np.random.default_rng(group))
        found |= on_labels(method(batch, mask=moved), "random_")
        kept = [one.kept for (one,) in predictions_of(method, output, batch, [0])]
        found["kept"] = np.concatenate(kept)
        found["places"] = np.concatenate([np.arange(len(own)) / max(1, len(own)) for own in kept])
        found["keep_chances"] = _keep_chances(output, batch)
    return found


def _in_one_place(places: np.ndarray, kept: np.ndarray) -> float:
    """The share of the kept words that one window of their size holds, at the same place in each text."""
    chosen = np.sort(places[kept])
    inside = np.searchsorted(chosen, chosen + kept.mean()) - np.arange(len(chosen))
    return float(inside.max(initial=0) / max(1, len(chosen)))


def _keep_chances(output: Output, batch: Batch) -> np.ndarray:
    """Each token's chance of passing all gates in training."""
    chances, alive = torch.ones_like(output.selections[0].mask), batch.real[:, None]
    for _, mask, scores, _ in output.selections:
        chances = torch.where(alive, chances * scores.sigmoid(), chances)
        alive = mask > 0
    return chances[:, 0][batch.droppable].cpu().numpy()
