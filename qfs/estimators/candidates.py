"""The widths and preparations that an estimator's settings and its device leave to choose from."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np

from qfs.core.component import to_plain
from qfs.core.digest import digest
from qfs.core.errors import InputError, UnsupportedError
from qfs.estimators.preparation import Preparation
from qfs.execution import Executor
from qfs.execution.identity import rounded
from qfs.feature_maps import FeatureMap, InputSpec

AUTO_MAX_QUBITS = 10
# Each further qubit adds error on a device, and quadruples the cost of simulating one.
AUTO_MAX_NOISY_QUBITS = 6
BANDWIDTHS = (0.25, 0.45, 0.7, 1.0, 1.4, 2.0)

# The qubits that run for a map and a number of columns.
WidthOf = Callable[[FeatureMap, int], int]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A feature map at its width, and how the columns are prepared for it."""

    feature_map: FeatureMap
    preparation: Preparation
    is_spare: bool = False

    def stretched(self, factor: float) -> "Candidate":
        """With so many times its bandwidth, if it has one."""
        if (bandwidth := self.preparation.bandwidth) is None or factor == 1:
            return self
        wider = replace(self.preparation, bandwidth=float(f"{factor * bandwidth:.2g}"))
        return replace(self, preparation=wider)

    @property
    def n_qubits(self) -> int:
        return self.feature_map.n_qubits(self.preparation.n_columns)

    def notes(self, n_features: int) -> list[str]:
        if (kept := self.preparation.n_columns) >= n_features:
            return []
        return [
            f"{n_features:,} columns were reduced to {kept:,} by PCA to fit {self.n_qubits} "
            "qubits, which may lose signal. More qubits take more columns."
        ]


def auto_width(executor: Executor) -> int | None:
    """The widest circuit to which ``n_qubits="auto"`` shrinks on a device, if any."""
    limits = [executor.max_qubits, AUTO_MAX_NOISY_QUBITS if executor.capabilities.noisy else None]
    return min(filter(None, limits), default=None)


def candidates(
    X: np.ndarray,
    feature_map: FeatureMap,
    bandwidth: Any,
    n_qubits: int | Literal["auto"],
    executor: Executor,
    *,
    width_of: WidthOf = lambda feature_map, n_columns: feature_map.n_qubits(n_columns),
    fill_to: int = 0,
    bandwidths: Sequence[float] = BANDWIDTHS,
    auto_max_qubits: int = AUTO_MAX_QUBITS,
    for_unchanged: FeatureMap | None = None,
) -> list[Candidate]:
    """One candidate, unless ``bandwidth="auto"`` has a choice. Scaled ones come first.

    Columns are repeated only with ``fill_to``, the fewest qubits that "auto" should use.
    Unchanged columns go to the map ``for_unchanged``, if there is one.
    """
    n_features, device_width = X.shape[1], auto_width(executor) or np.inf
    if n_qubits != "auto":
        feature_map = feature_map.on_qubits(n_qubits)
    elif feature_map.on_qubits(1) is not feature_map:
        n = min(feature_map.n_qubits(n_features), auto_max_qubits)
        while n > 1 and width_of(feature_map.on_qubits(n), 1) > device_width:
            n -= 1
        feature_map = feature_map.on_qubits(n)
    spec, plain_map = feature_map.input, for_unchanged or feature_map

    def checked(feature_map: FeatureMap, n_columns: int) -> int:
        feature_map.check_width(n_columns)
        if n_qubits not in ("auto", actual := feature_map.n_qubits(n_columns)):
            cure = ", or a number for bandwidth, which reduces them"
            raise InputError(
                f"n_qubits={n_qubits} does not fit: {type(feature_map).__name__} puts {n_columns} "
                f"columns on {actual} qubits. Use n_qubits='auto'"
                f"{cure if actual > int(n_qubits) else ''}."
            )
        executor.check_width(width_of(feature_map, n_columns))
        return n_columns

    if bandwidth is None or (bandwidth == "auto" and not spec.rescale):
        return [Candidate(plain_map, Preparation(checked(plain_map, n_features)))]

    def unchanged() -> Candidate:
        return Candidate(plain_map, Preparation(checked(plain_map, n_features)).within(X))

    if bandwidth == "clip":
        return [unchanged()]

    def columns_for(feature_map: FeatureMap) -> int:
        spec = feature_map.input
        if spec.width is not None:
            return min(spec.width, n_features)
        most = feature_map.n_columns(auto_max_qubits if n_qubits == "auto" else n_qubits)
        filled = feature_map.n_columns(fill_to) if n_qubits == "auto" else most
        n_columns, step = (
            min(most, max(n_features, filled if fill_to else 0)),
            spec.columns_per_qubit,
        )
        n_columns -= n_columns % step
        if n_columns < 1:
            name = type(feature_map).__name__
            raise UnsupportedError(f"{name} needs more columns or qubits than it was given.")
        while n_qubits == "auto" and n_columns > step and device_width < np.inf:
            width = width_of(feature_map, n_columns)
            if width <= device_width or width == width_of(feature_map, step):
                break
            n_columns -= step
        return n_columns

    n_columns = checked(feature_map, columns_for(feature_map))
    scaling = _settled_scaling(X, n_columns, spec, executor).within(X)
    searched = *(spec.bandwidths or bandwidths), *spec.spare_bandwidths
    values = searched if bandwidth == "auto" else [bandwidth]
    found = [
        Candidate(feature_map, replace(scaling, bandwidth=value), value in spec.spare_bandwidths)
        for value in values
    ]
    if bandwidth == "auto" and n_features <= columns_for(plain_map):
        with suppress(InputError):  # the stated qubits are more than these columns take
            found.append(unchanged())
    return found


def _settled_scaling(
    X: np.ndarray, n_columns: int, spec: InputSpec, executor: Executor
) -> Preparation:
    """Where principal components tie, each BLAS build finds others."""
    settings = n_columns, spec.centre, spec.softens

    def scaling() -> dict[str, Any]:
        return to_plain(asdict(Preparation.scaling(X, *settings)))

    fields = executor.settled(lambda: digest("scaling", rounded(X), *settings), scaling)
    fields |= {name: np.array(value) for name, value in fields.items() if isinstance(value, list)}
    return Preparation(**fields)
