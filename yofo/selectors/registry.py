"""Each selector under its name."""

from yofo.selectors.ltp import LearnedThreshold
from yofo.selectors.power_bert import AttentionRanking
from yofo.selectors.selector import Selector
from yofo.selectors.tr_bert import Policy
from yofo.selectors.transkimmer import Gate

SELECTORS: dict[str, type[Selector]] = {
    "transkimmer": Gate,
    "tr-bert": Policy,
    "power-bert": AttentionRanking,
    "ltp": LearnedThreshold,
}
