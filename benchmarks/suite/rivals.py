"""Other ways to mark words: TF-IDF's weights, and integrated gradients on the frozen embeddings."""

from collections.abc import Sequence

import numpy as np
import torch
from captum.attr import IntegratedGradients
from torch import Tensor
from torch.nn import functional

from yofo.encoder.encoder import Encoder
from yofo.encoder.pretrained import Pretrained
from yofo.encoder.vectors import window_vectors
from yofo.evaluation.classifiers import Baseline
from yofo.evaluation.ranking import Scores
from yofo.runtime.text.pieces import NO_WORD, PieceSplitter
from yofo.runtime.text.words import word_spans

GRADIENT_STEPS, _LONGEST = 16, 256


def tfidf_weights(tfidf: Baseline, texts: Sequence[str]) -> list[Scores]:
    """What each word's own features add to the logit of the predicted class."""
    weights, scores = _weights_of_prediction(tfidf, texts), []
    for text, of_text in zip(texts, weights, strict=True):
        scores.append(
            tfidf.featurizer([text[start:end] for start, end in word_spans(text)]) @ of_text
        )
    return scores


def integrated_gradients(
    pretrained: Pretrained, embeddings: Baseline, texts: Sequence[str]
) -> list[Scores]:
    """Through the encoder and the logistic regression, from a text of padding."""
    encoder = pretrained.frozen("float32", torch.device("cpu")).encoder.requires_grad_(False)
    assert isinstance(encoder, Encoder)
    splitter, scores = PieceSplitter(pretrained.tokenizer, _LONGEST, "truncate"), []

    def logit(hidden: Tensor, weights: Tensor) -> Tensor:
        real = torch.ones(hidden.shape[:2], dtype=torch.bool)
        top = encoder.run(range(pretrained.config.layers), hidden, real)
        return (functional.normalize(window_vectors(top, real, pretrained.config)) * weights).sum(1)

    by_text = _weights_of_prediction(embeddings, texts)
    for text, of_text in zip(splitter.split(texts), by_text, strict=True):
        (window,) = text.windows
        ids, is_word = torch.tensor(window.ids).long()[None], window.words != NO_WORD
        start = encoder.embeddings(ids.masked_fill(torch.tensor(is_word), 0))
        shares = IntegratedGradients(logit).attribute(
            encoder.embeddings(ids),
            start,
            None,
            torch.tensor(of_text).float()[None],
            GRADIENT_STEPS,
        )
        by_piece = shares[0].sum(-1).detach().numpy()[is_word]
        scores.append(np.bincount(window.words[is_word], by_piece, minlength=text.word_count))
    return [one.astype(float) for one in scores]


def _weights_of_prediction(baseline: Baseline, texts: Sequence[str]) -> np.ndarray:
    """(text, feature), of a classifier with two classes."""
    return 2 * baseline.linear.weights[baseline.logits(texts).argmax(1), :-1]
