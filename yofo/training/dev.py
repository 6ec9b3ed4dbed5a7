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
    by_text = predict(method, [loader.examples.texts[index] for index in indices], load=load)
    return world.all_gather([np.stack([one.word_logits for one in text]) for text in by_text])


@torch.inference_mode()
def dev_figures(method: Method, loader: Loader, world: World) -> Figures:
    """The main aspect's accuracy and, if the method has a gate, how well that works."""
    method.eval()
    groups, target = (
        world.shard(inference_groups(loader.examples.texts, BATCH_TOKENS)),
        method.label_targets[0],
    )
    batches = world.all_gather([_score(method, loader, group) for group in groups])
    scored = {key: np.concatenate([batch[key] for batch in batches]) for key in batches[0]}
    truth = loader.examples.truth(target)[scored["rows"]]
    logits = scored["logits"]
    losses = target.log_losses(logits, truth)
    figures: dict[str, Any] = target.quick_figures(logits, truth) | {"cross_entropy": losses.mean()}
    if "keep_chances" in scored:
        # The gain is in the label's probability, since a few confident mistakes would swamp a log loss.
        at_random, keep = scored["random_logits"], scored["keep_chances"]
        gains = np.exp(-losses) - np.exp(-target.log_losses(at_random, truth))
        figures |= {
            "sparsity": scored["kept"].mean() if len(scored["kept"]) else 0,
            "place_share": _in_one_place(scored["places"], scored["kept"]),
            "expected_share": keep.mean(),
            # 1 when every chance is 0 or 1, and 0 when all are alike.
            "decisiveness": keep.var() / max(keep.mean() * (1 - keep.mean()), 1e-9),
            "random_mask_balanced_accuracy": target.quick_figures(at_random, truth)[
                "balanced_accuracy"
            ],
            "gain_over_random": gains.mean(),
            "gain_standard_error": gains.std() / math.sqrt(len(gains)),
        }
    # Rounded, so that two epochs with the same count of right answers tie.
    return {name: round(float(value), 6) for name, value in figures.items()}


def _score(method: Method, loader: Loader, group: list[int]) -> dict[str, Any]:
    batch = replace(loader.batch(group), only=[0]).to(method.device)
    output = method(batch)
    scored = {"rows": np.array(group), "logits": output.logits[0].cpu().numpy()}
    if output.selections:
        moved = method.random_mask(output.selections[-1].mask, batch, np.random.default_rng(group))
        scored["random_logits"] = method(batch, mask=moved).logits[0].cpu().numpy()
        kept = [one.kept for (one,) in predictions_of(output, batch, [0])]
        scored["kept"] = np.concatenate(kept)
        scored["places"] = np.concatenate(
            [np.arange(len(flags)) / max(1, len(flags)) for flags in kept]
        )
        scored["keep_chances"] = _keep_chances(output, batch)
    return scored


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
