"""Could a quantum kernel win on this data? The test of Huang et al. 2021, and a fair contest.

``study`` runs it all. ``rows`` and ``division`` prepare the table, and ``screening`` picks the
kernels that ``quantum`` measures and ``classical`` opposes, with one ``tuning`` and one ``grid``.
``evidence`` and ``rule`` give the verdict, ``contest`` the test scores, and ``result`` holds both.
"""

from qfs.analysis.advantage.grid import Grid
from qfs.analysis.advantage.result import Advantage
from qfs.analysis.advantage.rule import DecisionRule
from qfs.analysis.advantage.study import advantage

__all__ = ["Advantage", "DecisionRule", "Grid", "advantage"]
