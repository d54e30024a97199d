"""From one margin for each pair of classes to a label, and to a score for each class.

Pairs run (0, 1), (0, 2), ..., (1, 2), ... and a positive margin favours the later class.
"""

import numpy as np


def _pairwise_margins(margins: np.ndarray) -> list[np.ndarray]:
    """For each class, its margin against every other."""
    n_classes = int(np.ceil(np.sqrt(2 * margins.shape[1] + 1)))
    earlier, later = np.triu_indices(n_classes, 1)
    return [
        np.hstack([margins[:, later == k], -margins[:, earlier == k]]) for k in range(n_classes)
    ]


def votes(margins: np.ndarray) -> np.ndarray:
    """The pairs that each class wins. Its summed margins add under half a vote, to break ties."""
    by_class = _pairwise_margins(margins)
    total = np.column_stack([own.sum(axis=1) for own in by_class])
    won = np.column_stack([(own > 0).sum(axis=1) for own in by_class])
    return won + total / (3 * (np.abs(total) + 1))


def worst_margins(margins: np.ndarray) -> np.ndarray:
    """Each class's worst margin. It is positive only for a class that beats every other."""
    return np.column_stack([own.min(axis=1) for own in _pairwise_margins(margins)])


def class_scores(margins: np.ndarray) -> np.ndarray:
    """A score for each class, of which the vote's winner has the highest."""
    scores = worst_margins(margins)
    # Where no class beats every other, the vote's winner must still come out most probable.
    rows, winners = np.arange(len(scores)), votes(margins).argmax(axis=1)
    upset = scores.argmax(axis=1) != winners
    scores[rows[upset], winners[upset]] = scores[upset].max(axis=1) + 1e-9
    return scores
