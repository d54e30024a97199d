"""How far a classifier can be trusted, after van Vreumingen 2020, chapters 4 to 6.

``formulas`` has the bounds themselves, and ``of_models`` applies them to a fitted model.
"""

from qfs.analysis.bounds.formulas import shots_needed
from qfs.analysis.bounds.of_models import Bound, Bounds, bounds

__all__ = ["Bound", "Bounds", "bounds", "shots_needed"]
