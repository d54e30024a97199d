"""Kerenidis and Prakash's quantum recommendation algorithm, and Tang's classical twin.

Every ``Recommender`` reads a ``store`` of ratings. ``quantum`` runs the circuit in ``walk``, and
``emulation`` computes its statistics. ``inspired`` is Tang's, built on ``sampling``. The plain
methods in ``references`` and the hit rates in ``evaluation`` are there to judge them by.
"""

from typing import Any

from qfs.core.archive import File
from qfs.core.docstrings import documented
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


@documented()
def load(path: File, backend: BackendLike = None) -> Recommender:
    """Read a recommender that ``save`` wrote, and fit it again. No code in the file can run.

    Parameters
    ----------
    path : str, path or binary stream
        The saved recommender.
    backend : str, mapping, Backend or an SDK's device, default=None
        Where a ``QuantumRecommender`` is to run. None is where it ran before, but as with
        ``qfs.load`` a file never selects a remote device.

    Returns
    -------
    Recommender
        The fitted recommender.

    Examples
    --------
    >>> import io, qfs
    >>> file = io.BytesIO()
    >>> _ = qfs.recommend.PopularityRecommender().fit([[1, 0], [1, 1]]).save(file)
    >>> qfs.recommend.load(io.BytesIO(file.getvalue())).recommend(0)
    [1]
    """
    return load_saved(path, "recommender", backend, _refitted)


def _refitted(content: dict[str, Any], settings: dict[str, Any]) -> Recommender:
    return METHODS[content["method"]](**settings).fit(TreeStore.from_saved(content["store"]))
