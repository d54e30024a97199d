"""Binomial counts for the millions of pairs of a large matrix.

NumPy sets up its sampler anew for each probability, which takes most of its time. The transformed
rejection of Hörmann 1993 (BTRS) needs next to no setting up, and is as exact.
"""

import math
from typing import Any

import numpy as np
from scipy.special import gammaln

from qfs.circuits import Result
from qfs.circuits.outcomes import frequencies, from_moments
from qfs.native.jit import jitted, subroutine
from qfs.native.jit.threads import for_slices

_FEW_DRAWS = 2**17
_DRAWS_FOR_A_SEED = 2**16
_MOST_SHOTS = 2**20  # for a table of factorials
_LEAST_MEAN = 10  # of the rejection method


def many_frequencies(probabilities: np.ndarray, shots: int, seed: int | None) -> Result:
    """``frequencies``, in blocks with their own seeds, so that threads change no sample."""
    if probabilities.size <= _FEW_DRAWS or shots > _MOST_SHOTS:
        return frequencies(probabilities, shots, seed)
    flat, log_factorials = probabilities.ravel(), gammaln(np.arange(shots + 1) + 1)
    means, variances = np.empty((2, len(flat)))
    entropy = np.random.SeedSequence(seed).entropy

    def draw(part: slice) -> None:
        rng = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=[part.start]))
        chances, done = np.clip(flat[part], 0, 1, dtype=float), 0
        counts = np.empty(len(chances))
        while done < len(counts):
            uniforms = rng.random((len(counts) - done + 16, 2))
            done += _draw(chances[done:], uniforms, log_factorials, counts[done:])
        drawn = from_moments(counts / shots, counts / shots, shots)
        means[part], variances[part] = drawn.values, drawn.variances

    for_slices(draw, len(flat), 30 * len(flat), _DRAWS_FOR_A_SEED, unit=_DRAWS_FOR_A_SEED)
    return Result(means.reshape(probabilities.shape), variances.reshape(probabilities.shape))


@jitted
def _draw(chances: Any, uniforms: Any, log_factorials: Any, counts: Any) -> int:
    """Each attempt takes two uniform numbers. Gives how many counts they were enough for."""
    shots, done = len(log_factorials) - 1, 0
    for attempt in range(len(uniforms)):
        u, v, p = uniforms[attempt, 0], uniforms[attempt, 1], min(chances[done], 1 - chances[done])
        if shots * p >= _LEAST_MEAN:
            count = _by_rejection(p, u - 0.5, v, log_factorials)
        else:
            count = _by_inversion(p, u, shots)
        if count >= 0:
            counts[done] = count if chances[done] <= 0.5 else shots - count
            done += 1
            if done == len(counts):
                break
    return done


@subroutine
def _by_inversion(p: float, u: float, shots: int) -> float:
    count, chance, odds = 0, math.exp(shots * math.log1p(-p)), p / (1 - p)
    while u >= chance > 0 and count < shots:
        u -= chance
        count += 1
        chance *= odds * (shots - count + 1) / count
    return count if chance == chance else math.inf  # NaN must not pass for a count


@subroutine
def _by_rejection(p: float, u: float, v: float, log_factorials: Any) -> float:
    """The count, or -1 where the attempt is rejected. The names and constants are the paper's."""
    n, edge = len(log_factorials) - 1, 0.5 - abs(u)
    deviation = math.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * deviation
    a = -0.0873 + 0.0248 * b + 0.01 * p
    position = (2 * a / edge + b) * u + n * p + 0.5
    if not 0 <= position < n + 1:
        return -1
    k = int(position)
    if edge >= 0.07 and v <= 0.92 - 4.2 / b:
        return k
    m, hat = int((n + 1) * p), (2.83 + 5.1 / b) * deviation / (a / edge**2 + b)
    ways = log_factorials[m] + log_factorials[n - m] - log_factorials[k] - log_factorials[n - k]
    return k if math.log(v * hat) <= ways + (k - m) * math.log(p / (1 - p)) else -1
