"""The thresholds by which a model whose words vote marks any share of the words, in texts of any length."""

from typing import Any, NamedTuple

import numpy as np

from yofo.methods.inference import by_aspect, predict
from yofo.methods.thresholds import thresholds_for
from yofo.runtime.block import Block
from yofo.runtime.calibration import Calibration
from yofo.runtime.marking import UNITS
from yofo.runtime.prediction import Prediction
from yofo.runtime.text.words import Flags, word_count, word_spans
from yofo.runtime.word_scores import SHORT, Scores, unit_scores
from yofo.saving.folder import Model

_SHARES = np.linspace(0.96, 0, 25)
# A short text may get this much more than is asked for, since people mark more of it.
_LEEWAY = 0.025
# Votes fall in proportion to the length, but a long text has more gaps that marks are joined over.
_POWER = 0.75
_SHORT = 0.35, SHORT  # times the mean length
_LEAST_TEXTS, _MOST_HALVED = 15, 100


class _Sample(NamedTuple):
    block: Block
    found: Prediction
    counted: Flags  # the texts that are marked at all, and so count for a share

    def scores(self, unit: str, calibration: Calibration) -> Scores:
        block, found = self.block, self.found
        votes: Any = found.evidence(found.weights(calibration.labels(found.probabilities), block))
        own = unit_scores(votes, found.kept, block, unit, calibration)
        # A rationale is never empty, so each text's best unit passes any threshold.
        own = np.where((own == block.spread(block.max(own))) & found.kept, np.inf, own)
        return own[block.spread(self.counted)]


def set_shares(
    model: Model, aspect: int, block: Block, found: Prediction, calibration: Calibration
) -> Calibration:
    """From dev's texts and their prediction. The thresholds go into the model."""
    dev = _sample(block, found, calibration)
    usual = round(max(1.0, float(block.counts[dev.counted].mean())), 2)
    spelt = 0 if aspect else round(_spelt_share(model, block, found), 2)
    power = min(_POWER, 1 - spelt / 2)  # votes by spelling fall only as the root of the length
    calibration = calibration._replace(usual_words=usual, spelt_share=spelt, length_power=power)
    if not model.method.guarantees.certified:  # there the gate sets the share
        short = _short_texts(model, aspect, dev, calibration).scores("word", calibration)
        given = thresholds_for(short, _SHARES + _LEEWAY)
        wanted = thresholds_for(dev.scores("word", calibration), _SHARES)
        pairs = [own.clamp(-1, 1).round(decimals=6).tolist() for own in (given, wanted)]
        calibration = calibration._replace(short_scores=pairs)
    for unit, table in zip(UNITS, model.method.votes.share_thresholds, strict=True):
        table[aspect] = thresholds_for(dev.scores(unit, calibration), np.linspace(0, 1, 101))
    return calibration


def _spelt_share(model: Model, block: Block, found: Prediction) -> float:
    """Of the votes near a usual threshold."""
    if not model.spelling or found.votes is None:
        return 0
    spelt = model.spelling.votes(block)
    own, other = (float(np.quantile(abs(votes), 0.75)) for votes in (spelt, found.votes - spelt))
    return own / max(own + other, 1e-9)


def _sample(block: Block, found: Prediction, calibration: Calibration) -> _Sample:
    counted = calibration.labels(found.probabilities) != calibration.background
    return _Sample(block, found, counted | (not counted.any()))


def _short_texts(model: Model, aspect: int, dev: _Sample, calibration: Calibration) -> _Sample:
    """Dev's own of about half the usual length or, if those are few, the first halves of others."""
    lengths, method = dev.block.counts / calibration.usual_words, model.method
    if (
        short := dev.counted & (_SHORT[0] <= lengths) & (lengths <= _SHORT[1])
    ).sum() >= _LEAST_TEXTS:
        return dev._replace(counted=short)
    texts = dev.block.texts[:_MOST_HALVED]
    halves = Block(
        [text[: word_spans(text)[: (word_count(text) + 1) // 2].max(initial=0)] for text in texts]
    )
    pieces = method.settings.splitter(model.tokenizer, method.config).split(halves.texts)
    (found,) = by_aspect(predict(method, pieces, aspects=[aspect]))
    return _sample(halves, found.completed(halves, None if aspect else model.spelling), calibration)
