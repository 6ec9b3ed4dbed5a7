"""The checks on settings that take more than their types."""

from pathlib import Path

from yofo.data.own.source import OWN_FILE
from yofo.data.sources import source_of
from yofo.devices import choose_device
from yofo.encoder.hub import config_path, encoder_file
from yofo.errors import UserError, suggest
from yofo.run.params import Params
from yofo.zero_shot.names import OFF, kind_of


def check_fit(params: Params) -> None:
    """What the types cannot tell: that the settings suit each other, the source and the encoders."""
    if params.prepare.file and params.prepare.source != OWN_FILE:
        raise UserError(
            f"prepare.file names {params.prepare.file}, and prepare.source is {params.prepare.source}, "
            "which would be read in its place. Set prepare.source to file, or prepare.file to null."
        )
    source, main = source_of(params.prepare), params.prepare.aspect
    aspects = {main, *params.train.supervision.other_columns(source.rated)}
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
    if params.prepare.marked_file and not params.prepare.file:
        raise UserError("prepare.marked_file is for a file of your own. Set it to null.")
    check_teachers(params)
    if not params.retrain.skip:
        params.retrain.check()


def check_teachers(params: Params) -> None:
    prepare, train = params.prepare, params.train
    asked = {
        "--class": prepare.classes,
        "--unlabelled": prepare.unlabelled_file,
        "--teacher": train.teacher_name and kind_of(train.teacher_name) != OFF,
    }
    if prepare.cross_validate and prepare.file and train.has_gate:
        raise UserError(
            "prepare.cross_validate is for the recipes auto and word. Set it to false, or leave train.recipe out."
        )
    if prepare.file and train.teacher_settings():  # its chain of sentences reads them
        del asked["--unlabelled"]
    if not (prepare.cross_validate and prepare.file) and (
        names := [name for name, value in asked.items() if value]
    ):
        raise UserError(
            f"{names[0]} is for a file of your own, under the recipe auto or word and with "
            "prepare.cross_validate. Leave it out, or change those."
        )


def check_one_process(params: Params) -> None:
    """For a run without Ray, whose results would otherwise name workers or a GPU that it never had."""
    for section, settings in params.trained.items():
        if settings.workers > 1:
            raise UserError(
                f"Several workers need Ray. Leave {section}.workers out, or use `yofo init`."
            )
        if settings.device == "gpu":
            choose_device("gpu")


def check_tokenizers(params: Params) -> None:
    """Loading one takes seconds, so a tokenizer.json is trusted unless the config names a class."""
    names = {settings.weights_source for settings in params.trained.values()}
    for name in filter(None, {*names, params.train.teaching_encoder}):
        if Path(name).is_file():
            continue
        named = '"tokenizer_class": "' in config_path(name).read_text(encoding="utf-8")
        if named or not encoder_file(name, "tokenizer.json"):
            from yofo.encoder.pretrained import load_tokenizer

            load_tokenizer(name)
