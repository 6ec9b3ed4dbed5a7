"""The thresholds by which a model whose words vote marks any share of the words, in texts of any length."""

from typing import Any, NamedTuple

import numpy as np

from yofo.methods.thresholds import thresholds_for
from yofo.runtime.block import Block
from yofo.runtime.calibration import Calibration
from yofo.runtime.links import Link
from yofo.runtime.marking import UNITS
from yofo.runtime.prediction import Prediction
from yofo.runtime.text.query import like
from yofo.runtime.text.words import Flags, word_count, word_spans
from yofo.runtime.word_scores import SHORT, Scores, unit_scores
from yofo.saving.folder import Model
from yofo.saving.in_torch import predicted

_SHARES = np.linspace(0.96, 0, 25)
# A short text may get this much more than is asked for, since people mark more of it.
_LEEWAY = 0.025
# Votes fall in proportion to the length, but a long text has more gaps that marks are joined over.
_POWER = 0.75
_SHORT = 0.35, SHORT  # times the mean length
_LEAST_TEXTS, _MOST_HALVED = 15, 100


class _Sample(NamedTuple):
    block: Block
    prediction: Prediction
    link: Link
    counted: Flags  # the texts that are marked at all, and so count for a share

    def scores(self, unit: str, calibration: Calibration) -> Scores:
        block, prediction = self.block, self.prediction
        votes: Any = prediction.evidence(
            self.link.support(
                prediction.weights(self.link.best(prediction.logits, calibration), block)
            )
        )
        scores = unit_scores(votes, prediction.kept, block, unit, calibration)
        # A rationale is never empty, so each text's best unit passes any threshold.
        scores = np.where(
            (scores == block.spread(block.max(scores))) & prediction.kept, np.inf, scores
        )
        return scores[block.spread(self.counted)]


def set_shares(
    model: Model, aspect: int, block: Block, prediction: Prediction, calibration: Calibration
) -> Calibration:
    """From the held-out texts and their prediction. The thresholds go into the model."""
    dev = _sample(block, prediction, model.method.aspects[aspect].link, calibration)
    usual = round(max(1.0, float(block.counts[dev.counted].mean())), 2)
    spelt = 0 if aspect else round(_spelt_share(model, block, prediction), 2)
    power = min(_POWER, 1 - spelt / 2)  # votes by spelling fall only as the root of the length
    calibration = calibration._replace(usual_words=usual, spelt_share=spelt, length_power=power)
    if not model.method.guarantees.certified:  # there the gate sets the share
        short = _short_texts(model, aspect, dev, calibration).scores("word", calibration)
        given = thresholds_for(short, _SHARES + _LEEWAY)
        wanted = thresholds_for(dev.scores("word", calibration), _SHARES)
        pairs = [one.double().clamp(-1, 1).round(decimals=6).tolist() for one in (given, wanted)]
        calibration = calibration._replace(short_scores=pairs)
    for unit, table in zip(UNITS, model.method.votes.share_thresholds, strict=True):
        table[aspect] = thresholds_for(dev.scores(unit, calibration), np.linspace(0, 1, 101))
    return calibration


def _spelt_share(model: Model, block: Block, prediction: Prediction) -> float:
    """Of the votes near a usual threshold."""
    if not model.spelling or prediction.votes is None:
        return 0
    spelt = model.spelling.votes(block)
    by_spelling, other = (
        float(np.quantile(abs(votes), 0.75)) for votes in (spelt, prediction.votes - spelt)
    )
    return by_spelling / max(by_spelling + other, 1e-9)


def _sample(block: Block, prediction: Prediction, link: Link, calibration: Calibration) -> _Sample:
    counted = link.best(prediction.logits, calibration) != calibration.background
    return _Sample(block, prediction, link, counted | (not counted.any()))


def _short_texts(model: Model, aspect: int, dev: _Sample, calibration: Calibration) -> _Sample:
    """Held-out texts of about half the usual length or, if those are few, the first halves of others."""
    lengths = dev.block.counts / calibration.usual_words
    if (
        short := dev.counted & (_SHORT[0] <= lengths) & (lengths <= _SHORT[1])
    ).sum() >= _LEAST_TEXTS:
        return dev._replace(counted=short)
    texts = dev.block.texts[:_MOST_HALVED]
    halves = Block(
        [
            like(text, text[: word_spans(text)[: (word_count(text) + 1) // 2].max(initial=0)])
            for text in texts
        ]
    )
    return _sample(halves, predicted(model, halves, aspect), dev.link, calibration)
