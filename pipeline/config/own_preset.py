"""The settings that `yofo init --data` fits to a file's size and length of texts."""

from pipeline.config.presets import Choice, Preset
from pipeline.config.sections import Params
from yofo.encoder.hub import encoder_config
from yofo.encoder.language import SMALL_ENCODER, encoder_for
from yofo.methods.settings import RecipeSettings, Task

_RETRAIN_CHARACTERS, _RETRAIN_ROWS = 4_000_000, 2000  # the classifiers get whichever is more


def own_preset(task: Task, params: Params) -> Preset:
    """`params` hold what the user has set."""
    preset, texts = Preset(), task.texts
    if params.retrain.encoder == SMALL_ENCODER:
        # The classifiers run on the project's own layers alone.
        same = not encoder_config(params.train.encoder).stock
        preset["retrain.encoder"] = Choice(params.train.encoder if same else encoder_for(texts))
    rows = max(_RETRAIN_ROWS, _RETRAIN_CHARACTERS * len(texts) // sum(map(len, texts)))
    if rows < len(texts):
        preset["retrain.max_rows"] = Choice(rows, "more would take them longer than the model")
    if isinstance(params.train, RecipeSettings):
        # The fitted values name their recipe, or `choose` would drop them as meant for another.
        preset["train.recipe"] = Choice(params.train.recipe)
    return preset | {f"train.{k}": Choice(*v) for k, v in params.train.fitted_to(task).items()}
