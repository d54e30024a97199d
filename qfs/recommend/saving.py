"""The recommenders by name, and loading a saved one."""

import os

from qfs.core.archive import damage_reported, read_archive
from qfs.core.errors import InputError
from qfs.estimators.saving import local_backend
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


def load(path: str | os.PathLike[str], backend: BackendLike = None) -> Recommender:
    """A recommender that ``save`` wrote. As with ``qfs.load``, no file selects a remote device."""
    content = read_archive(path, "recommender")
    with damage_reported(path, "recommender"):
        cls, settings = METHODS[content["method"]], dict(content["settings"])
        if "backend" in settings:
            settings["backend"] = local_backend(settings["backend"]) if backend is None else backend
        elif backend is not None:
            raise InputError(f"{path} holds a recommender that runs no circuit. Leave out backend.")
        return cls(**settings).fit(TreeStore.from_saved(content["store"]))
