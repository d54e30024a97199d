"""Kerenidis and Prakash's quantum recommendation algorithm, and Tang's classical twin.

Every ``Recommender`` reads a ``store`` of ratings. ``quantum`` runs the circuit in ``walk``, and
``emulation`` computes its statistics. ``inspired`` is Tang's, built on ``sampling``. The plain
methods in ``references`` and the hit rates in ``evaluation`` are there to judge them by.
"""

from typing import Any

from qfs.core.archive import File
from qfs.estimators.saving import load_saved
from qfs.execution import BackendLike
from qfs.recommend.base import Recommender
from qfs.recommend.emulation import EmulatedRecommender
from qfs.recommend.evaluation import hit_rate, leave_one_out
from qfs.recommend.inspired import InspiredRecommender
from qfs.recommend.quantum import QuantumRecommender
from qfs.recommend.references import PopularityRecommender, SVDRecommender
from qfs.recommend.store import TreeStore

__all__ = [
    "METHODS",
    "EmulatedRecommender",
    "InspiredRecommender",
    "PopularityRecommender",
    "QuantumRecommender",
    "Recommender",
    "SVDRecommender",
    "TreeStore",
    "hit_rate",
    "leave_one_out",
    "load",
]

_CLASSES: list[type[Recommender]] = [
    PopularityRecommender,
    SVDRecommender,
    InspiredRecommender,
    EmulatedRecommender,
    QuantumRecommender,
]
METHODS = {cls.method: cls for cls in _CLASSES}


def load(path: File, backend: BackendLike = None) -> Recommender:
    """A recommender that ``save`` wrote. As with ``qfs.load``, no file selects a remote device."""
    return load_saved(path, "recommender", backend, _refitted)


def _refitted(content: dict[str, Any], settings: dict[str, Any]) -> Recommender:
    return METHODS[content["method"]](**settings).fit(TreeStore.from_saved(content["store"]))
