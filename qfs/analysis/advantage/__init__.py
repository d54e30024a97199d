"""Could a quantum kernel win on this data? The test of Huang et al. 2021, and a fair contest."""

from qfs.analysis.advantage.grid import Grid
from qfs.analysis.advantage.result import Advantage
from qfs.analysis.advantage.rule import DecisionRule
from qfs.analysis.advantage.study import advantage

__all__ = ["Advantage", "DecisionRule", "Grid", "advantage"]
