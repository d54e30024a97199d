"""Kerenidis and Prakash's quantum recommendation algorithm, and Tang's classical twin."""

from qfs.recommend.base import Recommender
from qfs.recommend.emulation import EmulatedRecommender
from qfs.recommend.evaluation import hit_rate, leave_one_out
from qfs.recommend.inspired import InspiredRecommender
from qfs.recommend.quantum import QuantumRecommender
from qfs.recommend.references import PopularityRecommender, SVDRecommender
from qfs.recommend.saving import METHODS, load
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
