"""From a score for each class to probabilities that match the real frequencies.

A class's log-odds against the winner are its sharpness times its gap to the winner's score, less
the logarithm of the ratio of their class weights. Unlike Platt's scaling this moves no boundary,
so the predicted class always has the highest weight times probability.
"""

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

_LIMITS = (-6, 6)  # of a sharpness's logarithm


def _gaps(scores: np.ndarray) -> np.ndarray:
    return scores - scores.max(axis=1, keepdims=True)


def log_probabilities(
    scores: np.ndarray, sharpness: np.ndarray | float, class_weights: np.ndarray | float = 1.0
) -> np.ndarray:
    return log_softmax(sharpness * _gaps(scores) - np.log(class_weights), axis=1)


def _softened(y: np.ndarray, n_classes: int) -> np.ndarray:
    """Platt's targets, which keep the sharpness finite when every row is right."""
    return (np.eye(n_classes)[y] * len(y) + 1) / (len(y) + n_classes)


def common_sharpness(
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray, class_weights: np.ndarray | float = 1.0
) -> float:
    """The one factor under which these labels are most likely."""
    targets = weights[:, None] * _softened(y, scores.shape[1])

    def surprise(log_sharpness: float) -> float:
        return -np.vdot(targets, log_probabilities(scores, np.exp(log_sharpness), class_weights))

    return float(np.exp(minimize_scalar(surprise, bounds=_LIMITS, method="bounded").x))


def likeliest_sharpness(
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray, class_weights: np.ndarray
) -> np.ndarray:
    """A factor for each class. One with little evidence stays near the common factor."""
    common = np.log(common_sharpness(scores, y, weights, class_weights))
    weights, gaps = weights / weights.mean(), _gaps(scores)
    targets = _softened(y, len(class_weights))

    def surprise(logs: np.ndarray) -> tuple[float, np.ndarray]:
        found = log_probabilities(scores, np.exp(logs), class_weights)
        slope = np.exp(logs) * (weights @ ((np.exp(found) - targets) * gaps))
        prior = (logs - common) / 4
        return prior @ (logs - common) / 2 - weights @ (targets * found).sum(axis=1), slope + prior

    start = np.full(len(class_weights), common)
    return np.exp(minimize(surprise, start, jac=True, bounds=[_LIMITS] * len(start)).x)
