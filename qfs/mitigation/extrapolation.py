"""Fits from values at several noise scales to the value at none. Scales run along axis 0."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class Points:
    """Values at each scale, with their errors.

    ``variances`` are each value's own. ``shifts`` has one more axis in front, for errors that move
    the values at all scales together. ``step`` is what a single shot adds to a value.
    """

    scales: np.ndarray
    values: np.ndarray
    variances: np.ndarray
    shifts: np.ndarray
    step: float = 0.0

    def variance_of(self, slopes: np.ndarray) -> np.ndarray:
        """Of an estimate that changes with each value at these rates."""
        shared = (slopes * self.shifts).sum(axis=1)
        return (slopes**2 * self.variances).sum(axis=0) + (shared**2).sum(axis=0)

    def along_scales(self, array: np.ndarray) -> np.ndarray:
        return array.reshape(-1, *[1] * (self.values.ndim - 1))


def weighted_sum(weights: np.ndarray, points: Points) -> Result:
    variances = points.variance_of(points.along_scales(weights))
    return Result(np.tensordot(weights, points.values, 1), variances)


def exponential(points: Points, limit: np.ndarray | float) -> tuple[Result, np.ndarray]:
    """Fit ``limit + B exp(-b scale)``, and say where that failed and a line stood in.

    It fails where the two lowest scales are not clearly on one side of the limit, where a higher
    one is clearly on the other, and where the decay is too fast to undo. Another run may fall on
    the other side of those tests, and the variances count the jump between the two fits.
    """
    offsets = points.values - limit
    side = np.where(offsets[0] < 0, -1.0, 1.0)
    heights = offsets * side
    errors = np.sqrt(points.variances + (points.shifts**2).sum(axis=0))
    margin = _STANDARD_ERRORS * errors + _ROUNDING
    # A point that fails its test is raised until it would pass, which takes a few shots at least.
    passes = np.concatenate([heights[:2] > margin[:2], heights[2:] >= -margin[2:]])
    floors = np.concatenate(
        [np.maximum(margin[:2], _STANDARD_ERRORS**2 * points.step), -margin[2:]]
    )
    raised = np.where(passes, heights, floors)
    used = np.concatenate([np.ones_like(passes[:2]), heights[2:] > margin[2:]])
    logarithm, slopes = _log_fit(points.along_scales(points.scales), raised, used)
    room = np.log(LARGEST_GAIN * raised[0]) - logarithm
    sound, height = passes.all(axis=0) & (room >= 0), np.exp(logarithm + np.minimum(room, 0))
    curve, relative = limit + side * height, points.variance_of(slopes)
    line = weighted_sum(linear_weights(points.scales), points)
    assert line.variances is not None
    variances = np.where(sound, height**2 * relative, line.variances)
    if errors.any():
        # A count's variance grows with the count, so it is taken halfway to the floor.
        own = np.maximum(errors, points.step) ** 2 + points.step * (raised - heights) / 2
        fits = _chance(heights - floors, own).prod(axis=0) * _chance(room, relative)
        # Two runs share the square of their difference. A line's narrow error covers none of it.
        variances += np.where(sound, (1 - fits) / 2, fits) * (curve - line.values) ** 2
    estimate = Result(np.where(sound, curve, line.values), variances)
    return estimate, ~sound & (np.ptp(points.values, axis=0) > _ROUNDING)


def _log_fit(
    scales: np.ndarray, heights: np.ndarray, used: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A line through the logarithms of the heights in use: its value at 0, and that value's slopes.

    Weighting by the squared height makes it a least-squares fit of the heights themselves, to
    first order, so that a faint point cannot tilt it.
    """
    heights = np.where(used, heights, 1.0)
    weights = used * heights**2
    weights /= weights.sum(axis=0)
    center = (weights * scales).sum(axis=0)
    apart = scales - center
    to_zero = weights * (1 - center * apart / (weights * apart**2).sum(axis=0))
    return (to_zero * np.log(heights)).sum(axis=0), to_zero / heights


def _chance(measured: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """That another run finds a quantity above 0. Both runs err, which doubles the variance."""
    from scipy.special import ndtr

    return ndtr(measured / (np.sqrt(2 * variances) + _ROUNDING))
