"""Fits from values at several noise scales to the value at none. Scales run along axis 0."""

import numpy as np

from qfs.circuits import Result

# A fit that multiplies errors by more than this gives noise, not an answer.
LARGEST_GAIN = 20.0
_STANDARD_ERRORS = 2.0
_ROUNDING = 1e-9


def linear_weights(scales: np.ndarray) -> np.ndarray:
    """The least-squares line's value at 0, as a weight for each scale.

    >>> (12 * linear_weights(np.array([1.0, 3.0, 5.0]))).round(9).tolist()
    [13.0, 4.0, -5.0]
    """
    centered = scales - scales.mean()
    return 1 / len(scales) - scales.mean() * centered / (centered @ centered)


def richardson_weights(scales: np.ndarray) -> np.ndarray:
    """The value at 0 of the polynomial through every point, as a weight for each scale."""
    others = [np.delete(scales, k) for k in range(len(scales))]
    return np.array([np.prod(rest / (rest - s)) for s, rest in zip(scales, others, strict=True)])


def weighted_sum(weights: np.ndarray, values: np.ndarray, variances: np.ndarray) -> Result:
    return Result(np.tensordot(weights, values, 1), np.tensordot(weights**2, variances, 1))


def exponential(
    scales: np.ndarray, values: np.ndarray, variances: np.ndarray, limit: np.ndarray | float
) -> tuple[Result, np.ndarray]:
    """Fit ``limit + B exp(-b scale)``, and say where that failed and a line stood in.

    It fails where the two lowest scales are not clearly on one side of the limit, where a higher
    one is clearly on the other, and where the decay is too fast to undo.
    """
    offsets = values - limit
    side = np.sign(offsets[0])
    heights = offsets * side
    margin = _STANDARD_ERRORS * np.sqrt(variances) + _ROUNDING
    clear = heights > margin
    sound = clear[0] & clear[1] & (heights >= -margin).all(axis=0)
    heights = np.where(clear & sound, heights, 1.0)
    # A line through the logarithms. Weighting by the squared height makes it a least-squares fit
    # of the values themselves, to first order, so that a faint point cannot tilt it.
    weights = np.where(sound, clear * heights**2, 1.0)
    weights /= weights.sum(axis=0)
    s = scales.reshape(-1, *[1] * (values.ndim - 1))
    center = (weights * s).sum(axis=0)
    to_zero = weights * (1 - center * (s - center) / (weights * (s - center) ** 2).sum(axis=0))
    logarithm = (to_zero * np.log(heights)).sum(axis=0)
    sound &= logarithm <= np.log(LARGEST_GAIN * heights[0])
    height = np.exp(np.where(sound, logarithm, 0.0))
    spread = height**2 * ((to_zero / heights) ** 2 * variances).sum(axis=0)  # to first order
    line = weighted_sum(linear_weights(scales), values, variances)
    assert line.variances is not None
    estimate = Result(
        np.where(sound, limit + side * height, line.values), np.where(sound, spread, line.variances)
    )
    return estimate, ~sound & (np.ptp(values, axis=0) > _ROUNDING)
