"""The quick sentence gate, in NumPy. `yofo.methods.sentence` trains it, and says how it works."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .prediction import ROUNDING, threshold_at
from .weights import Floats, Weights, layer_norm, softmax

NEIGHBOUR_ROUNDS = 2
# Adam moves every weight equally fast, so the few position and neighbour weights are scaled up to
# keep up with the hundreds of content weights.
GAIN = 5.0


class Gate(NamedTuple):
    weights: Weights  # the whole model's
    shares: list[float]  # by aspect
    scale: float
    position_bound: float
    length_pull: float

    def choose(
        self, cues: Floats, sizes: Floats, aspects: list[int], sparsity: float | None
    ) -> tuple[NDArray[np.bool_], Floats]:
        """The choice and its log-odds, as (text, sentence, aspect).

        `sizes` is (text, sentence), and 0 on padding. `cues` has the strongest cues of each
        sentence whose size is not 0.
        """
        states, shares = self._states(cues, sizes), _shares_of_text(sizes)
        logits = np.stack([self._keep_logits(states, shares, n) for n in aspects], axis=-1)
        thresholds = self.weights["thresholds"]
        if sparsity is not None:
            thresholds = threshold_at(self.weights["share_thresholds"], sparsity)
        keep = logits > thresholds[aspects] + ROUNDING
        np.put_along_axis(keep, logits.argmax(1, keepdims=True), True, axis=1)
        return keep, logits

    def cues(self, embeddings: Floats) -> Floats:
        """(piece, cue)."""
        return self.weights.linear("quick_gate.cues", layer_norm(embeddings)).clip(0)

    def _states(self, cues: Floats, sizes: Floats) -> Floats:
        weights = self.weights.under("quick_gate")
        wide = weights.linear("wide", cues).clip(0)
        content = weights.linear("gate.content", weights.linear("narrow", wide).clip(0))
        alone = np.zeros((*sizes.shape, content.shape[1]), np.float32)
        alone[sizes > 0] = content * self.scale
        if bound := self.position_bound:
            trust = (weights["gate.usual_size"] / sizes.sum(1).clip(1)).clip(max=1)[:, None, None]
            knots = bound * np.tanh(weights["gate.by_position"] * GAIN / bound)
            shares = _shares_of_text(sizes)
            middles = (shares.cumsum(1) - shares / 2)[..., None] * (len(knots) - 1)
            alone += trust * ((1 - abs(middles - np.arange(len(knots)))).clip(0) @ knots)
        logits, kernel = alone, weights.get("gate.by_neighbours")
        for _ in range(0 if kernel is None else NEIGHBOUR_ROUNDS):
            logits = alone + GAIN * _heard(softmax(logits) * (sizes > 0)[..., None], kernel)
        return logits

    def _keep_logits(self, states: Floats, shares: Floats, aspect: int) -> Floats:
        rest = np.logaddexp.reduce(np.delete(states, aspect, axis=-1), axis=-1)
        logits = np.where(shares > 0, states[..., aspect] - rest, -np.inf)
        order, above = np.argsort(-logits, axis=1, kind="stable"), np.zeros_like(logits)
        ranked = np.take_along_axis(shares, order, axis=1)
        np.put_along_axis(above, order, ranked.cumsum(1) - ranked, axis=1)
        return logits - self.length_pull * above / self.shares[aspect]


def _heard(beliefs: Floats, kernel: Floats | None) -> Floats:
    """A convolution over each text's sentences. `kernel` is (state, state, offset)."""
    assert kernel is not None
    reach, sentences = kernel.shape[2] // 2, beliefs.shape[1]
    padded = np.pad(beliefs, ((0, 0), (reach, reach), (0, 0)))
    return np.sum(
        [padded[:, n : n + sentences] @ kernel[..., n].T for n in range(2 * reach + 1)], 0
    )


def _shares_of_text(sizes: Floats) -> Floats:
    return sizes / sizes.sum(1, keepdims=True).clip(1)
