"""Studies: models on many backends, each beside its exact simulation and a classical baseline.

``api`` has the two ways in. ``design`` makes the cells of a config, and ``arguments`` those of a
call, with ``pipelines`` for a ``Pipeline``. ``study`` runs them: it names each of the ``fits`` by
its ``keys``, looks for it in the ``store``, and hands the rest to ``workers``, after ``paying`` has
had the paid ones agreed to. The ``records`` that result become a ``comparison``, whose figures are
in ``judged`` and ``findings``, and which ``tables``, ``sweeps`` and ``study_report`` show.
``results`` writes them all to a folder.
"""

from qfs.experiments.compare.api import compare, compare_config
from qfs.experiments.compare.comparison import Comparison

__all__ = ["Comparison", "compare", "compare_config"]
