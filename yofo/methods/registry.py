"""From a configuration to the kind of network that it describes."""

from yofo.encoder.config import NetworkConfig
from yofo.errors import UserError, suggest
from yofo.methods.selectors.registry import SELECTORS
from yofo.methods.sentence.model import SentenceNetwork
from yofo.methods.two_phase.registry import METHODS
from yofo.methods.yofo.model import Network, TrainingOptions
from yofo.settings import YOFO, TrainSettings


def build_network(config: NetworkConfig, options: TrainingOptions | None = None) -> Network:
    if config.method != YOFO:
        return METHODS[config.method](config, options)
    return (SentenceNetwork if config.certified else Network)(config, options)


def check_parts(settings: TrainSettings, gate_on_top: bool) -> None:
    """That the method and the selector exist, and that the selector can be used so."""
    for key, known in (("method", [YOFO, *METHODS]), ("selector", list(SELECTORS))):
        if (name := getattr(settings, key)) not in known:
            raise UserError(f"train.{key} is {name!r}, which is unknown. {suggest(name, known)}")
    selector = SELECTORS[settings.selector]
    if selector.reads_attention and gate_on_top:
        raise UserError(
            f"The selector {settings.selector} goes by the attention of the layer after it, and "
            "the last gate has none. Lower train.k, and set train.d to 1 or more."
        )
    if selector.rewarded and settings.unit != "piece":
        raise UserError(
            f"The selector {settings.selector} samples each word piece. Set train.unit to piece."
        )
