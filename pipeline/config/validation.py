"""The checks on settings that take more than their types."""

from pathlib import Path

from yofo.data.sources import source_of
from yofo.encoder.hub import encoder_config
from yofo.errors import UserError, suggest
from yofo.methods.yofo.settings import plan_layers
from yofo.settings import DEFAULT_SELECTOR, YOFO, Params


def check_fit(params: Params) -> None:
    """What the types cannot tell: that the settings suit each other, the source and the encoders."""
    source, main, others = (
        source_of(params.prepare),
        params.prepare.aspect,
        params.train.other_aspects,
    )
    aspects = {main, *(source.rated if others == "all" else others)}
    if unknown := aspects - {main, *source.rated}:
        name = min(unknown)
        raise UserError(
            f"train.other_aspects names {name!r}, which {params.prepare.source} does not rate. "
            f"{suggest(name, source.rated or [main])}"
        )
    if params.prepare.dev_share + params.prepare.test_share * bool(params.prepare.file) >= 1:
        raise UserError(
            "prepare.dev_share and prepare.test_share leave no row to train on. Lower them."
        )
    if (params.prepare.correlate or params.prepare.decorrelate) and len(source.rated) < 2:
        raise UserError(
            f"Resampling needs several ratings, and {params.prepare.file or params.prepare.source} has "
            "one. Set prepare.correlate and prepare.decorrelate to false."
        )
    if params.train.skew_epochs and not params.prepare.first_sentence_view:
        raise UserError(
            "train.skew_epochs needs first sentences. Set prepare.first_sentence_view to true."
        )
    train = params.train
    if params.extract.skip_train and not params.retrain.skip:
        raise UserError(
            "The retrain stage learns from the train split's rationales. Set extract.skip_train "
            "to false, or retrain.skip to true."
        )
    if train.glove and not Path(train.glove).is_file():
        raise UserError(f"train.word_vectors is {train.word_vectors}, which is no file. Mend it.")
    layers = 0 if train.glove else encoder_config(train.encoder).layers
    gate = plan_layers(train, layers, len(aspects)).gate
    if (train.method, train.selector) != (YOFO, DEFAULT_SELECTOR):
        from yofo.methods.registry import check_parts  # late, since it takes torch

        check_parts(train, gate_on_top=gate is not None and layers in gate.depths)
    if not params.retrain.skip:
        plan_layers(params.retrain, encoder_config(params.retrain.encoder).layers)
