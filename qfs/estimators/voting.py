"""From one margin for each pair of classes to a label, and to a score for each class.

Pairs run (0, 1), (0, 2), ..., (1, 2), ... and a positive margin favours the later class. A row has
far more margins than classes, so they are summed up at once in its standings. These have the shape
(rows, 2, classes), and hold each class's ``VOTES`` and its ``WORST`` margin, which is positive only
for a class that beats every other.
"""

import math
from functools import lru_cache

import numpy as np

VOTES, WORST = 0, 1


def count_classes(n_pairs: int) -> int:
    return math.isqrt(2 * n_pairs) + 1


@lru_cache(maxsize=2)
def rivals(n_classes: int) -> np.ndarray:
    """For each class, all the others.

    >>> rivals(3).tolist()
    [[1, 2], [0, 2], [0, 1]]
    """
    places = np.arange(n_classes - 1)
    return places + (places >= np.arange(n_classes)[:, None])


@lru_cache(maxsize=2)
def pairs_of(n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """For each class and rival: their pair's number, and the sign that favours the class."""
    own, others = np.arange(n_classes)[:, None], rivals(n_classes)
    earlier, later = np.minimum(own, others), np.maximum(own, others)
    numbers = earlier * (2 * n_classes - earlier - 3) // 2 + later - 1
    return numbers.astype(np.int32), np.sign(own - others).astype(np.int8)


def standings(margins: np.ndarray) -> np.ndarray:
    pairs, signs = pairs_of(count_classes(margins.shape[1]))
    own = margins.T[pairs] * signs[..., None]
    return tabulated((own > 0).sum(axis=1).T, own.sum(axis=1).T, own.min(axis=1).T)


def tabulated(won: np.ndarray, total: np.ndarray, worst: np.ndarray) -> np.ndarray:
    """The votes are the pairs won. The summed margins add under half a vote, to break ties."""
    return np.stack([won + total / (3 * (np.abs(total) + 1)), worst], axis=1)


def winners(standings: np.ndarray) -> np.ndarray:
    return standings[:, VOTES].argmax(axis=1)


def worst_margins(standings: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Of one class for each row."""
    return standings[np.arange(len(standings)), WORST, classes]


def class_scores(standings: np.ndarray) -> np.ndarray:
    """A score for each class, of which the vote's winner has the highest."""
    scores, best = standings[:, WORST].copy(), winners(standings)
    # Where no class beats every other, the vote's winner must still come out most probable.
    upset = np.flatnonzero(scores.argmax(axis=1) != best)
    scores[upset, best[upset]] = scores[upset].max(axis=1) + 1e-9
    return scores
