"""A model on the texts of a later file, which need no labels."""

from collections.abc import Sequence
from random import Random

import numpy as np

from yofo.data.seen import short_key, unpacked_keys
from yofo.errors import UserError, log
from yofo.evaluation.drift import LEAST_TEXTS, Drift, Sample, drift_of
from yofo.progress import progress_bar
from yofo.rationalizer import Rationalizer
from yofo.run.extract import BLOCK_ROWS
from yofo.runtime.calibration import text_vectors
from yofo.runtime.scored import ScoreExplanation
from yofo.runtime.text.markup import is_blank
from yofo.runtime.text.words import words_of
from yofo.targets import target_of
from yofo.themes.names import SILENT_WORDS, bare

_MOST_TEXTS, _UNLIKE_TEXTS = 10_000, 20  # more would show no change that matters


def drift_since(model: Rationalizer, texts: Sequence[str], earlier: Sequence[str] | None) -> Drift:
    new = _usable(texts, "the file")
    old = [] if earlier is None else _usable(earlier, "the file of --since")
    learnt = unpacked_keys(model.record.learnt_keys + model.record.taught_keys)
    shares = [np.mean([short_key(text) in learnt for text in one]) for one in (new, old or new)]
    if is_learnt := abs(shares[0] - shares[1]) > 0.1:
        log.warning(
            "Note: The model has learnt from many texts of one file, and is surer of those. So its share of "
            "unsure is not compared, and its classes there are nearer to the labels."
        )
    return drift_of(
        sample_of(model, new), sample_of(model, old) if old else None, _UNLIKE_TEXTS, not is_learnt
    )


def sample_of(model: Rationalizer, texts: Sequence[str]) -> Sample:
    aspect, reader = model.explainer.known_aspects[0], model.explainer.by_pieces
    target, rows, vectors = target_of(aspect), [], []
    with progress_bar("explain", len(texts), "text", disable=len(texts) <= BLOCK_ROWS) as bar:
        for first in range(0, len(texts), BLOCK_ROWS):
            some = texts[first : first + BLOCK_ROWS]
            for whole in model.explain(some, aspects=aspect.name):
                answer = whole.aspects[aspect.name]
                words = {*map(bare, words_of(whole.quote(answer.spans)))} - SILENT_WORDS - {""}
                score = answer.score if isinstance(answer, ScoreExplanation) else None
                rows.append((target.names(target.label_of(answer)), answer.unsure, words, score))
            vectors.append(text_vectors(reader.splitter.split(some), reader.piece_table))
            bar.update(len(some))
    classes, unsure, marked, scores = zip(*rows, strict=True)
    return Sample(texts, classes, unsure, marked, np.concatenate(vectors), scores * model.has_score)


def _usable(texts: Sequence[str], file: str) -> list[str]:
    filled = [text for text in texts if not is_blank(text)]
    if len(filled) < LEAST_TEXTS:
        raise UserError(
            f"There are only {len(filled)} texts in {file}, and shares need {LEAST_TEXTS} or more. "
            "Add some, or name the right column with --text."
        )
    if len(filled) > _MOST_TEXTS:
        log.info(
            "It reads %s of the %s texts in %s, drawn at random.",
            f"{_MOST_TEXTS:,}",
            f"{len(filled):,}",
            file,
        )
    return Random(0).sample(filled, min(len(filled), _MOST_TEXTS))
