"""What kernel and variational models share: prepared columns, and the search for their settings."""

import secrets
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from pydantic.json_schema import SkipJsonSchema
from sklearn.metrics import r2_score

from qfs.core.component import Settings
from qfs.core.digest import digest
from qfs.core.progress import track
from qfs.estimators.base import (
    BackendSetting,
    Bandwidth,
    BaseQuantumEstimator,
    Estimator,
    QubitCount,
    RandomState,
)
from qfs.estimators.candidates import Candidate
from qfs.estimators.inputs import Given, TrainingData, rows_to_predict, training_data
from qfs.estimators.preparation import Preparation
from qfs.estimators.saving import noise_key
from qfs.estimators.search import Search, Trial
from qfs.evaluation.folds import Folds, tested_rows
from qfs.evaluation.scoring import Answers, Scoring
from qfs.execution import Executor
from qfs.execution.identity import described, rounded

ROWS_OF_A_RARE_CLASS = 20  # in the search, if it has that many
# For a candidate, some rows and their folds: from a step of C to the outputs on held-out rows.
CrossValidation = Callable[[Candidate, TrainingData, Folds], Callable[[int], np.ndarray]]
ScoringSetting = str | SkipJsonSchema[Callable[..., float]] | None


@dataclass(eq=False, repr=False, kw_only=True)
class CommonSettings:
    """A model gets its constructor from a subclass of this, which must be its first base.

    The fields are not on the models, as mypy lets a dataclass on scikit-learn take any argument.

    Parameters
    ----------
    bandwidth : float, "auto", "clip" or None, default="auto"
        What the feature map gets. With a number, the columns are standardized and reduced to what
        the qubits can take, and the rows are scaled to that root-mean-square length. "clip" only
        holds new rows near the training range, and None changes nothing. "auto" cross-validates
        several numbers, and "clip" where the columns fit. It does so on the built-in engine, which
        costs nothing.
    n_qubits : int or "auto", default="auto"
        The width of the feature map. Columns that do not fit are reduced by PCA, with a warning.
        "auto" is at most 10, at most 6 under noise, and at most the backend's width.
    scoring : str or callable, default=None
        A scikit-learn scorer, by which the fit chooses the settings that it searches. None is R²,
        or for classes a smooth accuracy in which rare classes weigh more.
    """

    bandwidth: Bandwidth = "auto"
    n_qubits: QubitCount = "auto"
    scoring: ScoringSetting = None
    backend: BackendSetting = None
    random_state: RandomState = None


class PreparesColumns(BaseQuantumEstimator):
    """An estimator or transformer that prepares its columns for a feature map.

    Attributes
    ----------
    n_qubits_ : int
        The width of the feature map.
    bandwidth_ : float or None
        As stated or chosen. It is None if the columns pass unchanged.
    bandwidth_scores_ : dict
        The best cross-validated score of each bandwidth that was tried, with that of "clip" under
        None. It is empty if no search used the targets.
    preparation_ : callable
        Call it on an array of raw rows to get what the feature map gets.
    """

    saved_attributes: ClassVar[tuple[str, ...]] = (
        *BaseQuantumEstimator.saved_attributes,
        "bandwidth_scores_",
        "noise_key_",
    )

    def _training_data(self, given: Given, checked: Self) -> TrainingData:
        return training_data(self, *given)

    def _width(self, checked: Any, n_features: int, n_letters: int | None) -> QubitCount:
        """``n_qubits``, where "auto" follows a user's Pauli strings if the map can do so."""
        if checked.n_qubits != "auto" or n_letters is None:
            return checked.n_qubits
        fits = checked._part("feature_map").on_qubits(n_letters).n_qubits(n_features) == n_letters
        adapts = self._keeps_default("feature_map") and checked.bandwidth not in (None, "clip")
        return n_letters if fits or adapts else "auto"

    def _begin_fit(self) -> Executor:
        executor = super()._begin_fit()
        self.noise_key_ = noise_key(executor)
        self._unstated_seed = secrets.randbits(31)
        return executor

    def _begin_prediction(self, X: Any) -> tuple[np.ndarray, Executor]:
        """The checked rows and an open backend, after warning of what may spoil the answers."""
        X, executor = rows_to_predict(self, X), self._executor()
        self._warn_of_range(X)
        if (fitted := vars(self).get("noise_key_")) is not None and fitted != noise_key(executor):
            self._warn(
                "This model was fitted under noise, and now predicts under other noise or none. "
                "It is tuned to the values that it measured then, so it may do worse. Fit it again "
                "on this backend, or predict where it was fitted."
            )
        if executor.seed is None and not executor.capabilities.journaled:
            # So that predict and predict_proba see the same shots, as they do through the journal.
            executor.seed = self._unstated_seed
        return X, executor

    def _warn_of_range(self, X: np.ndarray) -> None:
        if len(columns := self.preparation_.columns_outside(X)):
            names = vars(self).get("feature_names_in_", self._column_names or range(X.shape[1]))
            self._warn(
                f"Some rows lie beyond the training range, as in column {names[columns[0]]!r}. "
                "They are predicted as if they lay at its edge. To do better, train on such rows."
            )

    def _set_preparation(self, preparation: Preparation, scores: dict[float | None, float]) -> None:
        self.preparation_, self.bandwidth_scores_ = preparation, scores
        self.bandwidth_ = preparation.bandwidth

    def fitted_state(self) -> dict[str, Any]:
        return super().fitted_state() | {"preparation": asdict(self.preparation_)}

    def restore_state(self, state: Mapping[str, Any]) -> None:
        super().restore_state(state)
        self._set_preparation(Preparation.from_state(state), self.bandwidth_scores_)
        self._unstated_seed = secrets.randbits(31)


class PreparedModel(CommonSettings, PreparesColumns, Estimator):
    """A model that searches for its preparation. As it is, it predicts a quantity."""

    _search_folds: ClassVar[int]

    @abstractmethod
    def _search_rows(self, n_rows: int) -> int: ...

    @abstractmethod
    def _outputs(self, X: Any) -> np.ndarray:
        """What the model computes for rows that a user gives, as (rows, outputs)."""

    def answers(self, X: Any) -> Answers:
        return self._answers(self._outputs(X))

    def _answers(self, outputs: np.ndarray) -> Answers:
        return Answers(outputs[:, 0])

    def _held_out_answers(
        self, outputs: np.ndarray, rows: TrainingData, calibrate: bool
    ) -> Answers:
        """:meth:`_answers` of a model that is still being chosen."""
        return self._answers(outputs)

    def _merit(self, outputs: np.ndarray, rows: TrainingData) -> float:
        return float(r2_score(rows.y, self._answers(outputs).predicted, sample_weight=rows.weights))

    def _trial(self, outputs: np.ndarray, rows: TrainingData, scoring: Scoring) -> Trial:
        """How a setting did, from its outputs on held-out rows."""
        is_stated = not scoring.is_default
        answers = self._held_out_answers(outputs, rows, calibrate=is_stated)
        # The usual score is the one that the solver aims at, with its class weights.
        score = scoring(rows.targets, answers, rows.frequencies if is_stated else rows.weights)
        return Trial(score, self._merit(outputs, rows), is_stated)

    def _choose(
        self,
        candidates: list[Candidate],
        cross_validation: CrossValidation,
        data: TrainingData,
        seed: int | None,
        executor: Executor,
        parts: Sequence[Settings],
        n_steps: int = 1,
    ) -> tuple[Candidate, int]:
        """The best candidate and step of C, or the middle one if nothing can be held out.

        Cross-validation runs on the built-in engine, which is free. On a paid device the candidate
        then stands for all models of this class, rows and ``parts``.
        """
        scoring = Scoring.of(self.scoring, data.task, data.targets)
        best, step, scores = 0, 0, list[float | None]()
        if len(candidates) > 1:

            @cache
            def question() -> str:
                outlines = [(c.preparation.n_columns, c.preparation.bandwidth) for c in candidates]
                table = [*map(rounded, (data.X, data.y, data.weights)), data.groups]
                return digest(type(self).__name__, *table, seed, outlines, [*map(described, parts)])

            @cache
            def search() -> Search | None:
                return self._search(candidates, cross_validation, data, seed, scoring, n_steps)

            def choose_candidate() -> tuple[int, list[float | None]]:
                if (found := search()) is None:
                    return (sum(not each.is_spare for each in candidates) - 1) // 2, []
                return found.best(), found.scores

            def choose_step() -> list[int]:
                return [0 if (found := search()) is None else found.best_step(best)]

            best, scores = executor.settled(question, choose_candidate)
            if n_steps > 1:  # C picks the support vectors, and so the circuits of a prediction
                (step,) = executor.settled(lambda: digest(question(), scoring.name), choose_step)
        chosen, scored = candidates[best], zip(candidates, scores, strict=False)
        found = {each.preparation.bandwidth: score for each, score in scored if score is not None}
        self._set_preparation(chosen.preparation, found)
        if len(candidates) > 1 and not scores:
            self._warn(
                "No rows could be held out, so the bandwidth is a guess and no probability is "
                "calibrated. Each class needs at least two different rows, in different groups."
            )
        elif scores and not found and not scoring.is_default:
            self._warn(
                f"{scoring.title} has no value on the rows that the search held out, so the "
                "default score chose the bandwidth. It may need a class that is too rare, or "
                "predictions that are all positive."
            )
        self._warn(*chosen.notes(data.X.shape[1]))
        return chosen, step

    def _search(
        self,
        candidates: list[Candidate],
        cross_validation: CrossValidation,
        data: TrainingData,
        seed: int | None,
        scoring: Scoring,
        n_steps: int,
    ) -> Search | None:
        size = self._search_rows(len(data.y))
        n_classes = 1 if data.classes is None else len(data.classes)
        each_class = int(np.clip(size // (2 * n_classes), 3, ROWS_OF_A_RARE_CLASS))
        rows, folds = data.folded_sample(size, each_class, seed, self._search_folds)
        if not folds:
            return None
        sample = data[rows]
        tested = sample[tested_rows(folds)]
        held_out = cache(lambda position: cross_validation(candidates[position], sample, folds))

        def trial(candidate: int, step: int) -> Trial:
            return self._trial(held_out(candidate)(step), tested, scoring)

        # Where rows recur, a very narrow kernel can win with no rising score to lead there.
        rows_recur = 2 * len(np.unique(sample.X, axis=0)) < len(sample.X)
        search = Search(trial, candidates, n_steps, tries_all=rows_recur)
        with track("Choosing the bandwidth", len(search.usual)) as advance:
            for position in search.usual:
                held_out(position)
                advance(1)
        return search

    def saved_settings(self) -> dict[str, Any]:
        settings = super().saved_settings()
        return settings | {"scoring": None} if callable(self.scoring) else settings
