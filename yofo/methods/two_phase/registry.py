"""Each two-phase method under its name."""

from yofo.methods.two_phase.base import TwoPhaseNetwork
from yofo.methods.two_phase.dr import DR
from yofo.methods.two_phase.mcd import MCD
from yofo.methods.two_phase.mgr import MGR
from yofo.methods.two_phase.rnp import RNP

METHODS: dict[str, type[TwoPhaseNetwork]] = {"rnp": RNP, "dr": DR, "mgr": MGR, "mcd": MCD}
