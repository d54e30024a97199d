"""Zero-noise extrapolation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from qfs.backends import Capabilities
from qfs.circuits import AnyBatch, Result, translate
from qfs.circuits.expansion import Expansion
from qfs.core.errors import InputError
from qfs.mitigation import extrapolation
from qfs.mitigation.base import (
    FEW_SHOTS,
    Mitigation,
    fully_mixed_values,
    has_few_shots,
    require_kept_gates,
    weighted,
)
from qfs.mitigation.folding import count_gates, folded
from qfs.mitigation.readout import split_errors

Scale = Annotated[float, Field(ge=1, le=101)]


class ZeroNoiseExtrapolation(Mitigation):
    """Runs each circuit with its noise amplified by folding, and extrapolates to no noise.

    It costs one circuit for each scale. Folding does not amplify readout error, so list
    ``readout`` with it. In a backend's ``mitigation`` its name is "zne".

    Parameters
    ----------
    scales : sequence of float, default=(1.0, 3.0, 5.0)
        By how much to multiply the gates. The fit uses the scales that folding really reaches.
    fit : {"exponential", "linear", "richardson"}, default="exponential"
        The exponential decays towards the value of the fully mixed state. Where the data do not
        support it, or a circuit has under 30 shots, the linear fit stands in and a note says so.

    Examples
    --------
    >>> import qfs
    >>> backend = {"noise": {"depolarizing_1q": 0.05}, "mitigation": ["zne"]}
    >>> result = qfs.FidelityKernel(qfs.AngleFeatureMap()).evaluate([[0.5]], [[0.5]], backend)
    >>> result.unmitigated.round(2), result.values.round(2)
    (array([[0.95]]), array([[1.]]))
    """

    order: ClassVar[int] = 20
    cacheable: ClassVar[bool] = True
    takes_tallies: ClassVar[bool] = True

    scales: Annotated[tuple[Scale, ...], Field(min_length=2, max_length=100)] = (1.0, 3.0, 5.0)
    fit: Literal["exponential", "linear", "richardson"] = "exponential"

    @model_validator(mode="after")
    def _check_scales(self) -> Self:
        if len(set(self.scales)) < len(self.scales):
            raise InputError(f"The scales {self.scales} repeat. Give each once, as in [1, 3, 5].")
        if 1 not in self.scales:
            raise InputError(f"The scales {self.scales} lack 1, which gives the raw value. Add it.")
        self._weights(np.array(self.scales))
        return self

    def _weights(self, scales: np.ndarray) -> np.ndarray:
        """The polynomial fit, which is also the exponential's stand-in."""
        richardson = self.fit == "richardson"
        fit = extrapolation.richardson_weights if richardson else extrapolation.linear_weights
        weights = fit(scales)
        if not (gain := np.linalg.norm(weights)) <= extrapolation.LARGEST_GAIN:
            raise InputError(
                f"The {self.fit} fit through the scales {scales.round(3).tolist()} is "
                f"ill-conditioned: it multiplies errors by {gain:.3g}. Use a few scales that "
                "start at 1 and lie further apart, such as [1, 3, 5]."
            )
        return weights

    def expand(
        self, batch: AnyBatch, device: Capabilities, calibrations: Sequence[Result] | None
    ) -> Expansion:
        require_kept_gates(device, "zne")
        batch = batch.transformed(partial(translate, gates=device.gates))
        width = 2 if batch.circuit.two_qubit_gates else 1
        gates = count_gates(batch.circuit, width)
        if not gates:
            return Expansion.of(batch)
        copies = [
            batch.transformed(partial(folded, scale=scale, width=width))
            for scale in sorted(self.scales)
        ]
        scales = np.array([count_gates(copy.circuit, width) / gates for copy in copies])
        if len(set(scales)) < len(scales):
            raise InputError(
                f"This circuit has too few gates for the scales {list(self.scales)}: folding "
                f"reaches {scales.round(3).tolist()}. Use odd whole numbers, such as [1, 3, 5]."
            )
        return Expansion(copies, partial(self._combine, batch, scales, self._weights(scales)))

    def _combine(
        self, batch: AnyBatch, scales: np.ndarray, weights: np.ndarray, results: Sequence[Result]
    ) -> Result:
        values = np.array([result.values for result in results])
        own, shifts = zip(*(split_errors(each, weighted(batch)) for each in results), strict=True)
        step = 1 / batch.shots if batch.shots else 0.0
        points = extrapolation.Points(scales, values, np.array(own), np.stack(shifts, 1), step)
        notes = []
        if self.fit == "exponential" and not has_few_shots(batch):
            limit = fully_mixed_values(weighted(batch))
            estimate, failed = extrapolation.exponential(points, limit)
            if failed.any():
                notes.append(
                    f"zne: {failed.sum()} of {failed.size} values showed no clear exponential "
                    "decay, and were extrapolated with a line."
                )
        else:
            estimate = extrapolation.weighted_sum(weights, points)
            if self.fit == "exponential":
                notes.append(
                    f"zne: under {FEW_SHOTS} shots for a circuit cannot show an exponential decay, "
                    "so all values were extrapolated with a line."
                )
        result = Result.derived(
            results,
            estimate.values,
            None if results[0].variances is None else estimate.variances,
            results[0].unmitigated,
        )
        info = result.info | {"noise_scales": scales.tolist()}
        return replace(result, notes=(*result.notes, *notes), info=info)
