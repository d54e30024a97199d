"""How far a classifier can be trusted, after van Vreumingen 2020, chapters 4 to 6."""

from qfs.analysis.learning_bounds.formulas import shots_needed
from qfs.analysis.learning_bounds.of_models import Bound, Bounds, bounds

__all__ = ["Bound", "Bounds", "bounds", "shots_needed"]
