"""The recommenders by name, and loading a saved one."""

from typing import Any

from qfs.core.archive import File
from qfs.estimators.saving import load_saved
from qfs.execution import BackendLike
from qfs.recommend.base import Recommender
from qfs.recommend.emulation import EmulatedRecommender
from qfs.recommend.inspired import InspiredRecommender
from qfs.recommend.quantum import QuantumRecommender
from qfs.recommend.references import PopularityRecommender, SVDRecommender
from qfs.recommend.store import TreeStore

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
