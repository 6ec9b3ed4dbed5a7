"""Each selector under its name."""

from yofo.paper.selectors.ltp import LearnedThreshold
from yofo.paper.selectors.power_bert import AttentionRanking
from yofo.paper.selectors.selector import Selector
from yofo.paper.selectors.tr_bert import Policy
from yofo.paper.selectors.transkimmer import Gate

SELECTORS: dict[str, type[Selector]] = {
    "transkimmer": Gate,
    "tr-bert": Policy,
    "power-bert": AttentionRanking,
    "ltp": LearnedThreshold,
}
