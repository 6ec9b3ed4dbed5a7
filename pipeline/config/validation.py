"""The checks on settings that take more than their types."""

from pipeline.config.sections import Params
from yofo.data.sources import source_of
from yofo.errors import UserError, suggest


def check_fit(params: Params) -> None:
    """What the types cannot tell: that the settings suit each other, the source and the encoders."""
    source, main = source_of(params.prepare), params.prepare.aspect
    aspects = {main, *params.train.other_columns(source.rated)}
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
    if params.extract.skip_train and not params.retrain.skip:
        raise UserError(
            "The retrain stage learns from the train split's rationales. Set extract.skip_train "
            "to false, or retrain.skip to true."
        )
    params.train.check(len(aspects))
    if not params.retrain.skip:
        params.retrain.check()
