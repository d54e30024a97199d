"""The settings over which both sides of the contest are tuned."""

from typing import Annotated, Any

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from qfs.core.component import Settings
from qfs.core.errors import InputError

MAX_VALUES = 100

Numbers = Annotated[tuple[PositiveFloat, ...], Field(min_length=1, max_length=MAX_VALUES)]
Counts = Annotated[tuple[Annotated[int, Field(ge=1, le=10_000)], ...], Field(max_length=MAX_VALUES)]

_FULL = {
    "C": (0.006, 0.015, 0.03, *(2.0**power for power in range(-4, 11))),
    "gamma_scales": (0.25, 0.5, 1, 2, 3, 4, 5, 20),
    "bandwidths": (0.1, 0.25, 0.5, 0.8, 1.2, 1.7, 2.4, 3.5),
    "depths": (2, 3, 4, 5),
    "trees": (25, 50, 100, 200, 500),
    "widths": (10, 25, 50, 75, 100, 125, 150, 200),
}


class Grid(Settings):
    """The settings over which :func:`qfs.advantage` tunes both sides.

    The defaults are the grid "quick". The grid "full" follows reimplementations of Huang et al.

    Parameters
    ----------
    C : sequence of float, default=(0.25, 1.0, 4.0, 32.0, 256.0)
        For every kernel, classical or quantum. Regression uses a ridge penalty of 1 / (2 C).
    gamma_scales : sequence of float, default=(0.25, 1.0, 4.0, 20.0)
        For Gaussian kernels, and for the projected kernels that are screened.
    bandwidths : sequence of float, default=(0.25, 0.5, 1.2, 2.4)
        For quantum kernels, under ``bandwidth="auto"``.
    depths : sequence of int, default=(2, 4)
        Of the trees in forests and boosting. A forest also tries unlimited depth.
    trees : sequence of int, default=(100,)
        Their numbers. An empty list leaves out forests and boosting.
    widths : sequence of int, default=(25, 100)
        Of the neural network's two hidden layers. An empty list leaves it out.
    folds : int, default=5
        The number of folds in the cross-validation.

    Examples
    --------
    >>> from qfs.analysis.advantage import Grid
    >>> kernels_only = Grid(trees=[], widths=[])
    """

    C: Numbers = (0.25, 1.0, 4.0, 32.0, 256.0)
    gamma_scales: Numbers = (0.25, 1.0, 4.0, 20.0)
    bandwidths: Numbers = (0.25, 0.5, 1.2, 2.4)
    depths: Annotated[tuple[PositiveInt, ...], Field(min_length=1, max_length=MAX_VALUES)] = (2, 4)
    trees: Counts = (100,)
    widths: Counts = (25, 100)
    folds: Annotated[int, Field(ge=2, le=20)] = 5

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if value.lower() not in ("quick", "full"):
            raise InputError(f"Choose quick, full or a mapping of settings, not {value[:40]!r}.")
        return _FULL if value.lower() == "full" else {}
