"""Each two-phase method under its name."""

from yofo.twophase.dr import DR
from yofo.twophase.mcd import MCD
from yofo.twophase.mgr import MGR
from yofo.twophase.network import TwoPhaseNetwork
from yofo.twophase.rnp import RNP

METHODS: dict[str, type[TwoPhaseNetwork]] = {"rnp": RNP, "dr": DR, "mgr": MGR, "mcd": MCD}
