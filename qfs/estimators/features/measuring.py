"""What the transformer and the models on its features share: from rows to Pauli means."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np

from qfs.circuits import Result
from qfs.circuits.paulis import PauliSet, pauli_strings
from qfs.core.component import Settings, checked_as
from qfs.core.memory import require_memory
from qfs.estimators.bandwidth import chosen_without_labels
from qfs.estimators.base import BackendSetting, Bandwidth, QubitCount, RandomState
from qfs.estimators.candidates import candidates
from qfs.estimators.defaults import linear_zz
from qfs.estimators.inputs import Given, TrainingData, matching_rows
from qfs.estimators.prepared import PreparesColumns
from qfs.estimators.workload import Workload
from qfs.execution import Executor, Phase, Work
from qfs.feature_maps import FeatureMap
from qfs.kernels.projected import ProjectedKernel


@dataclass(eq=False, repr=False)
class FeatureSettings:
    """The settings of the features.

    Parameters
    ----------
    feature_map : FeatureMap, str, mapping or circuit, default=None
        None is a ZZ map on a line, with a qubit for each column.
    observables : "local", "pairs", "z" or list of str, default="local"
        "local" is X, Y and Z of qubit 0, then of qubit 1, and so on. "pairs" adds XX, XY, ... ZZ
        of each two neighbors. "z" is Z on each qubit. In a string such as "ZZI", the first letter
        is qubit 0's.
    bandwidth : float, "auto", "clip" or None, default="auto"
        With a number, the columns are standardized and reduced to what the qubits can take, and the
        rows are scaled to that root-mean-square length. "auto" simulates up to 64 rows, and takes
        the length at which their features reach 25% of their largest variance. "clip" only holds
        new rows near the training range. With None, the columns are the angles.
    """

    feature_map: Annotated[Any, checked_as(FeatureMap | None)] = None
    observables: PauliSet = "local"
    bandwidth: Bandwidth = "auto"
    n_qubits: QubitCount = "auto"
    backend: BackendSetting = None
    random_state: RandomState = field(default=None, kw_only=True)


@dataclass(eq=False)
class FeatureFit(Workload):
    """A fit whose columns are prepared, and whose features are yet to be measured."""

    model: "MeasuresFeatures"
    executor: Executor
    data: TrainingData
    X: np.ndarray  # prepared
    X_test: Any

    @property
    def kernel(self) -> ProjectedKernel:
        """The kernel on these features, which runs the same circuits."""
        return self.model._kernel()

    def phases(self) -> Iterator[Phase]:
        model = self.model
        yield Phase("fit", model._work(self.X, self.executor).runs)
        if self.X_test is not None:
            rows = model._to_measure(self, model.preparation_(matching_rows(model, self.X_test)))
            yield Phase("predict", model._work(rows, self.executor).runs if len(rows) else [])

    def run(self) -> None:
        self.model._learn(self, self.model._measured("fit", self.X, self.executor))


class MeasuresFeatures(FeatureSettings, PreparesColumns):
    """An estimator or transformer that measures Pauli means.

    Attributes
    ----------
    feature_map_ : FeatureMap
        The map at the chosen width.
    observables_ : tuple of str
        The Pauli string of each feature.
    """

    @classmethod
    def default_parts(cls) -> dict[str, Settings]:
        return {**super().default_parts(), "feature_map": linear_zz()}

    @abstractmethod
    def _learn(self, fit: FeatureFit, features: Result) -> None:
        """Finish the fit, given the training rows' features."""

    def _to_measure(self, fit: FeatureFit, rows: np.ndarray) -> np.ndarray:
        """Those of some prepared rows that will cost circuits after the fit."""
        return rows

    def _setup_fit(self, given: Given, X_test: Any) -> FeatureFit:
        checked, executor = self._checked_copy(), self._begin_fit()
        data, feature_map = self._training_data(given, checked), checked._part("feature_map")
        kernel = ProjectedKernel(feature_map, observables=checked.observables)
        observables = checked.observables
        n_letters = None if isinstance(observables, str) else len(observables[0])
        options = candidates(
            data.X,
            feature_map,
            checked.bandwidth,
            self._width(checked, data.X.shape[1], n_letters),
            executor,
            width_of=lambda feature_map, n: kernel.on(feature_map).n_qubits(n),
            fill_to=int(self._keeps_default("feature_map")),
        )
        chosen = chosen_without_labels(options, kernel, data.X, executor, self.seed_)
        self._set_preparation(chosen.preparation, {})
        self._set_features(chosen.feature_map, observables)
        self._warn(*chosen.notes(data.X.shape[1]))
        return FeatureFit(self, executor, data, self.preparation_(data.X), X_test)

    def _set_features(self, feature_map: FeatureMap, observables: PauliSet) -> None:
        feature_map.check_width(self.preparation_.n_columns)
        self.n_qubits_ = feature_map.n_qubits(self.preparation_.n_columns)
        self.observables_ = pauli_strings(observables, self.n_qubits_)
        self.feature_map_, self._pauli_set = feature_map.__sklearn_clone__(), observables

    def _kernel(self) -> ProjectedKernel:
        return ProjectedKernel(self.feature_map_, observables=self._pauli_set)

    def _work(self, rows: np.ndarray, executor: Executor) -> Work[Result]:
        require_memory(
            8 * (2 if executor.is_exact else 6) * len(rows) * len(self.observables_),
            f"Measuring {len(self.observables_):,} features of {len(rows):,} rows",
            "Transform fewer rows at once, or use fewer observables.",
        )
        return self._kernel().embedding(rows, executor)

    def _measured(self, phase: str, rows: np.ndarray, executor: Executor) -> Result:
        work = self._work(rows, executor)
        with executor.approved([Phase(phase, work.runs)]):
            features = executor.perform(work)
        self._warn(*features.notes)
        return features

    def fitted_state(self) -> dict[str, Any]:
        parts = {"feature_map": self.feature_map_.to_config(), "observables": self._pauli_set}
        return super().fitted_state() | parts

    def restore_state(self, state: Mapping[str, Any]) -> None:
        super().restore_state(state)
        self._set_features(FeatureMap.from_config(state["feature_map"]), state["observables"])
