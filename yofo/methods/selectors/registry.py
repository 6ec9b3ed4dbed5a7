"""Each selector under its name."""

from yofo.methods.selectors.ltp import LearnedThreshold
from yofo.methods.selectors.power_bert import AttentionRanking
from yofo.methods.selectors.selector import Selector
from yofo.methods.selectors.tr_bert import Policy
from yofo.methods.selectors.transkimmer import Gate

SELECTORS: dict[str, type[Selector]] = {
    "transkimmer": Gate,
    "tr-bert": Policy,
    "power-bert": AttentionRanking,
    "ltp": LearnedThreshold,
}
