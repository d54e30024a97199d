"""One experiment, with one split and one preparation of the data, on many backends.

``rounds`` runs it, ``results`` holds the figures, and ``report`` shows them.
"""

from qfs.experiments.compare.rounds import Comparison, compare, compare_experiment

__all__ = ["Comparison", "compare", "compare_experiment"]
