"""The losses by which marked examples or a teacher teach the words' votes, or a gate."""

import torch
from torch import Tensor
from torch.nn import functional

from yofo.methods.criterion import Criterion, Terms
from yofo.runtime.text.pieces import NO_WORD
from yofo.text.batch import Batch


def on_attention(attention: Tensor, batch: Batch, criterion: Criterion) -> Terms:
    """The divergence of each marked text's attention, (word,), from an even one on its marks."""
    assert batch.marks is not None
    marks, owners = batch.marks.nan_to_num(), batch.word_owners
    counts = marks.new_zeros(len(batch.texts)).index_add(0, owners, marks)
    wanted = marks / counts.clamp_min(1)[owners]
    gaps = torch.xlogy(wanted, wanted) - wanted * attention.clamp_min(1e-9).log()
    by_text = torch.zeros_like(counts).index_add(0, owners, gaps)
    return _terms(criterion.mean(by_text, counted=counts > 0))


def on_tokens(scores: Tensor, batch: Batch, criterion: Criterion) -> Terms:
    """The cross-entropy of a gate's (window, token) log-odds."""
    marks = _by_token(batch)
    return _gate_terms(scores, marks.nan_to_num(), ~marks.isnan(), criterion)


def on_sentences(scores: Tensor, batch: Batch, criterion: Criterion) -> Terms:
    """The same for (window,) log-odds. A sentence is wanted if any of its words is marked."""
    marks = _by_token(batch)
    return _gate_terms(scores, marks.nan_to_num().amax(1), ~marks.isnan().all(1), criterion)


def on_taught_classes(logits: Tensor, batch: Batch, criterion: Criterion) -> Terms:
    """The mean divergence of a gate's (window, token, class) logits from the teacher's classes."""
    assert batch.taught is not None
    wanted = functional.pad(batch.taught, (0, 0, 0, 1))[batch.word_numbers]
    gaps = (torch.xlogy(wanted, wanted) - wanted * logits.log_softmax(-1)).sum(-1)
    divergence = criterion.mean(gaps, counted=batch.words != NO_WORD)
    return {"loss": divergence, "gate_divergence": divergence}


def _by_token(batch: Batch) -> Tensor:
    assert batch.marks is not None
    return functional.pad(batch.marks, (0, 1), value=torch.nan)[batch.word_numbers]


def _gate_terms(scores: Tensor, wanted: Tensor, known: Tensor, criterion: Criterion) -> Terms:
    errors = functional.binary_cross_entropy_with_logits(scores, wanted, reduction="none")
    return _terms(criterion.mean(errors, counted=known))


def _terms(loss: Tensor) -> Terms:
    return {"loss": loss, "marks_term": loss}
