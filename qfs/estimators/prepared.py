"""What kernel and variational models share: prepared columns, and the search for a bandwidth."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from qfs.core.component import Settings
from qfs.core.digest import digest
from qfs.core.progress import track
from qfs.estimators.base import BackendSetting, Bandwidth, Estimator, QubitCount, RandomState
from qfs.estimators.inputs import Classifier, TrainingData, training_data
from qfs.estimators.preparation import Preparation
from qfs.evaluation.folds import Folds, make_folds, sample_rows
from qfs.execution import Executor
from qfs.execution.identity import described, rounded

# The outputs for rows that a model was not fitted on, with those rows' targets and weights.
HeldOut = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(eq=False, repr=False, kw_only=True)
class CommonSettings:
    """A model gets its constructor from a subclass of this, which must be its first base.

    The fields are not on the models, as mypy lets a dataclass on scikit-learn take any argument.
    """

    bandwidth: Bandwidth = "auto"
    n_qubits: QubitCount = "auto"
    backend: BackendSetting = None
    random_state: RandomState = None


class PreparedModel(CommonSettings, Estimator):
    """An estimator that prepares its columns for a feature map.

    Attributes
    ----------
    preparation_ : Preparation
        Call it on raw rows to get what the feature map gets.
    bandwidth_ : float or None
        None if the columns pass unchanged.
    bandwidth_scores_ : dict
        The cross-validated score of each candidate; empty if there was no choice.
    n_qubits_ : int
    """

    saved_attributes: ClassVar[tuple[str, ...]] = (*Estimator.saved_attributes, "bandwidth_scores_")
    _search_rows: ClassVar[int]
    _search_folds: ClassVar[int]

    @abstractmethod
    def _cv_score(
        self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[float, float]:
        """The score of held-out outputs, and a smoother figure to rank them by. High is good."""

    def _training_data(self, X: Any, y: Any, sample_weight: Any, checked: Self) -> TrainingData:
        class_weight = checked.class_weight if isinstance(checked, Classifier) else None
        return training_data(self, X, y, sample_weight, class_weight)

    def _set_preparation(self, preparation: Preparation, scores: dict[float | None, float]) -> None:
        self.preparation_, self.bandwidth_scores_ = preparation, scores
        self.bandwidth_ = preparation.bandwidth

    def _choose_preparation(
        self,
        candidates: list[Preparation],
        held_out: Callable[[Preparation, np.ndarray, Folds], HeldOut],
        data: TrainingData,
        seed: int | None,
        executor: Executor,
        parts: Sequence[Settings],
    ) -> None:
        """Take the best candidate, or the middle one if nothing can be held out.

        ``held_out(candidate, rows, folds)`` cross-validates on the built-in engine, which is free.
        On a paid device the choice stands for all models of this class, rows and ``parts``.
        """

        def question() -> str:
            outlines = [(each.n_columns, each.bandwidth) for each in candidates]
            table = map(rounded, (data.X, data.y, data.weights))
            return digest(type(self).__name__, *table, seed, outlines, [*map(described, parts)])

        def search() -> tuple[int, list[float]]:
            rows = sample_rows(data.y, self._search_rows, seed, each_class=2)
            if not (folds := make_folds(data.X[rows], data.y[rows], seed, self._search_folds)):
                return (len(candidates) - 1) // 2, []
            results = []
            with track("Choosing the bandwidth", len(candidates)) as advance:
                for candidate in candidates:
                    results.append(self._cv_score(*held_out(candidate, rows, folds)))
                    advance(1)
            scores, ranks = np.transpose(results)
            return int(np.argmax(np.nan_to_num(ranks, nan=-np.inf))), scores.tolist()

        best, scores = executor.settled(question, search) if len(candidates) > 1 else (0, [])
        bandwidths = [candidate.bandwidth for candidate in candidates]
        self._set_preparation(candidates[best], dict(zip(bandwidths, scores, strict=False)))

    def fitted_state(self) -> dict[str, Any]:
        return super().fitted_state() | {"preparation": asdict(self.preparation_)}

    def restore_state(self, state: Mapping[str, Any]) -> None:
        super().restore_state(state)
        self._set_preparation(Preparation.from_state(state), self.bandwidth_scores_)
