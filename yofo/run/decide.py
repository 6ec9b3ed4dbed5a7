"""A saved model with another decision rule, which is set on rows that it has not learnt from."""

from copy import deepcopy

import numpy as np

from yofo.data.tables import Table
from yofo.methods.dataset import LabelColumn
from yofo.run.extract import BLOCK_ROWS
from yofo.runtime.block import Block
from yofo.runtime.calibration import Calibration
from yofo.saving.folder import Model
from yofo.saving.in_torch import predicted
from yofo.targets.decision import BALANCED
from yofo.training.calibration import decided


def with_rule(model: Model, rule: str, rows: Table) -> Model:
    """Its record then has the figures of those rows."""
    model = model._replace(method=deepcopy(model.method), record=deepcopy(model.record))
    method, labels = model.method, rows.column("label")
    texts = rows.ignoring(method.settings.ignored).column("text")
    blocks = (
        Block(texts[first : first + BLOCK_ROWS]) for first in range(0, len(texts), BLOCK_ROWS)
    )
    logits = np.concatenate([predicted(model, block, 0).logits for block in blocks])
    main, *others = model.calibrations or [Calibration()] * len(method.aspects)
    if main.decision != BALANCED:  # the earlier rule has replaced some of the thresholds of a set
        thresholds = rows.target.thresholds(
            logits / main.temperature, rows.target.encode(labels)
        ).thresholds
        main = main._replace(decision=BALANCED, guarded=None, needs=0.0, thresholds=thresholds)
    model.record.folds, model.record.held_out = 1, {}
    method.settings = method.settings.model_copy(update={"decision": rule})
    main = decided(model, rule, main, LabelColumn(rows.aspect, labels), logits)
    return model._replace(calibrations=[main, *others])
