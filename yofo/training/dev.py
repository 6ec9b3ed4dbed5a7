"""Judging a network on the dev split, from labels alone: its main aspect's accuracy and gate."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from yofo.evaluation.metrics import accuracy, balanced_accuracy
from yofo.methods.inference import BATCH_TOKENS, readings_of
from yofo.methods.protocol import Output
from yofo.methods.yofo.model import Network
from yofo.text.batch import Batch, inference_groups
from yofo.training.job import Point
from yofo.training.loader import Loader
from yofo.training.world import World


@dataclass(frozen=True)
class _Verdict:
    label: int
    probabilities: np.ndarray
    words: int
    kept_words: int
    # The rest is for gated networks.
    random_probabilities: np.ndarray | None = None
    chances: np.ndarray | None = None  # each token's chance of passing all gates in training


@torch.inference_mode()
def dev_figures(network: Network, loader: Loader, world: World) -> Point:
    network.eval()
    groups = world.share(inference_groups(loader.examples.texts, BATCH_TOKENS))
    verdicts = world.gather(
        [verdict for group in groups for verdict in _judge(network, loader, group)]
    )
    labels = np.array([verdict.label for verdict in verdicts])
    probabilities = np.stack([verdict.probabilities for verdict in verdicts])
    losses = _losses(probabilities, labels)
    figures = {
        "accuracy": accuracy(labels, probabilities.argmax(1)),
        "balanced_accuracy": balanced_accuracy(labels, probabilities.argmax(1)),
        "cross_entropy": float(losses.mean()),
    }
    if network.config.gate is None:
        return figures
    at_random = np.stack([np.asarray(verdict.random_probabilities) for verdict in verdicts])
    # On the label's probability, since a few confident mistakes would swamp a log loss.
    gains = np.exp(-losses) - np.exp(-_losses(at_random, labels))
    chances = np.concatenate([np.asarray(verdict.chances) for verdict in verdicts])
    mean_chance = float(chances.mean())
    return figures | {
        "sparsity": sum(v.kept_words for v in verdicts) / max(1, sum(v.words for v in verdicts)),
        "threshold": network.thresholds[0].double().sigmoid().item(),
        "expected_share": mean_chance,
        # 1 when every chance is 0 or 1, and 0 when all are alike.
        "decisiveness": float(chances.var()) / max(mean_chance * (1 - mean_chance), 1e-9),
        "random_mask_balanced_accuracy": balanced_accuracy(labels, at_random.argmax(1)),
        "gain_over_random": float(gains.mean()),
        "gain_standard_error": float(gains.std()) / math.sqrt(len(gains)),
    }


def _losses(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return -np.log(probabilities[np.arange(len(labels)), labels].clip(1e-9))


def _judge(network: Network, loader: Loader, group: list[int]) -> list[_Verdict]:
    texts = [loader.examples.texts[index] for index in group]
    batch = loader.batch(group).to(network.device)
    output = network(batch)
    at_random: list[np.ndarray | None] = [None] * len(group)
    chances: list[np.ndarray | None] = [None] * len(group)
    if output.masks:
        mask, random = output.masks[-1], np.random.default_rng(group)
        if network.config.certified:
            by_text = mask.split([len(text.windows) for text in texts])
            moved = torch.cat([rows.roll(int(random.integers(len(rows))), 0) for rows in by_text])
        else:
            moved = moved_mask(mask, batch.real, random)
        at_random = list(network(batch, given=moved).logits[0].softmax(-1).cpu().numpy())
        chances = list(_keep_chances(output, batch))
    return [
        _Verdict(
            int(loader.examples.targets.labels[index, 0]),
            r.probabilities,
            len(r.kept),
            int(r.kept.sum()),
            *rest,
        )
        for index, (r, *_), *rest in zip(
            group, readings_of(network, batch, output, texts), at_random, chances, strict=True
        )
    ]


def moved_mask(mask: Tensor, real: Tensor, random: np.random.Generator) -> Tensor:
    """The mask rotated by a random amount in each window: the same size and shape, elsewhere."""
    moved = mask.clone()
    for row, length in enumerate(real.sum(1).tolist()):
        moved[row, :, 1:length] = mask[row, :, 1:length].roll(int(random.integers(length - 1)), -1)
    return moved


def _keep_chances(output: Output, batch: Batch) -> list[np.ndarray]:
    chances, alive = torch.ones_like(output.masks[0]), batch.real[:, None]
    for mask, logits in zip(output.masks, output.gate_logits, strict=True):
        chances = torch.where(alive, chances * logits.sigmoid(), chances)
        alive = mask > 0
    return [
        chances[:, 0][batch.droppable & owned[:, None].bool()].cpu().numpy()
        for owned in batch.owners.T
    ]
