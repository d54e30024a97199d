"""Any of scikit-learn's scorers, applied to what a model has already said.

A scorer asks its model again, which here would cost circuits and give another draw of shots.
"""

import copy
import difflib
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property, partial
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, get_scorer, get_scorer_names, r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from qfs.core.errors import InputError
from qfs.core.isolation import ignoring
from qfs.evaluation.targets import Task

DEFAULTS = {"classification": "accuracy", "regression": "r2"}
_USUAL = {
    "classification": "accuracy, balanced_accuracy, f1, f1_macro, roc_auc or roc_auc_ovr",
    "regression": "r2, neg_mean_absolute_error or neg_root_mean_squared_error",
}
_FOR_REGRESSION = re.compile("r2|.*(error|deviance|variance).*")
_OF_ONE_CLASS = re.compile("f1|precision|recall|jaccard|average_precision|.*likelihood_ratio")
_OF_PROBABILITIES = re.compile("log_loss|brier|top_k")
_SIGNED = re.compile("neg_|d2_|adjusted_|matthews")
_AFFIRMATIVE = ("1", "1.0", "true", "yes", "y", "positive", "pos")
# The power of each error, and that of their mean.
_MEAN_ERRORS = {
    "neg_mean_absolute_error": (1, 1),
    "neg_mean_squared_error": (2, 1),
    "neg_root_mean_squared_error": (2, 0.5),
}

_scorer_named = cache(get_scorer)  # which makes a deep copy each time


@dataclass(frozen=True, eq=False)
class Answers:
    """What a model says about some rows, from one measurement. What it does not say is None.

    Attributes
    ----------
    predicted : ndarray of shape (n_samples,) or (n_samples, n_targets)
        As from ``predict``.
    classes : ndarray of shape (n_classes,) or None
        The labels, in the order of the columns below.
    decision : ndarray of shape (n_samples,) or (n_samples, n_classes), or None
        As from ``decision_function``.
    probabilities : ndarray of shape (n_samples, n_classes) or None
        As from ``predict_proba``.
    """

    predicted: np.ndarray
    classes: np.ndarray | None = None
    decision: np.ndarray | None = None
    probabilities: np.ndarray | None = None

    def _by_row(self) -> list[str]:
        names = (each.name for each in fields(self) if each.name != "classes")
        return [name for name in names if vars(self)[name] is not None]

    def __getitem__(self, rows: np.ndarray | slice) -> "Answers":
        return replace(self, **{name: vars(self)[name][rows] for name in self._by_row()})

    @staticmethod
    def joined(parts: "list[Answers]") -> "Answers":
        """The answers for one set of rows after another. Only labels join across other classes."""
        known = [part.classes for part in parts if part.classes is not None]
        if not all(np.array_equal(classes, known[0]) for classes in known):
            classes = np.unique(np.concatenate(known))
            parts = [Answers(part.predicted, classes) for part in parts]
        names = parts[0]._by_row()
        return replace(parts[0], **{n: np.concatenate([vars(p)[n] for p in parts]) for n in names})


class _ColumnsRead(InputError):
    pass


@dataclass(frozen=True, eq=False)
class _Rows:
    """Stands in for ``X``: rows that a scorer may count, pick from and hand to the model."""

    positions: np.ndarray

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Any) -> "_Rows":
        if not isinstance(rows, slice | list | np.ndarray):
            self._refuse()
        return _Rows(self.positions[rows])

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise _ColumnsRead(
            "The scorer reads X, but qfs scores answers that were measured once. A scorer may "
            "only pass X to the model's predict, predict_proba, decision_function or score."
        )

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # which Python and NumPy probe for
            raise AttributeError(name)
        self._refuse()

    __array__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = __matmul__ = _refuse


class _Replay(BaseEstimator):
    """Stands in for the model before a scorer."""

    def __init__(self, answers: Answers) -> None:
        self.answers = answers

    @property
    def classes_(self) -> np.ndarray | None:
        return self.answers.classes

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.answers.classes is None else "classifier"
        return tags

    def predict(self, X: _Rows) -> Any:
        return self.answers.predicted[X.positions]

    def score(self, X: _Rows, y: np.ndarray, sample_weight: np.ndarray | None = None) -> float:
        metric = r2_score if self.answers.classes is None else accuracy_score
        return metric(y, self.predict(X), sample_weight=sample_weight)

    @available_if(lambda self: self.answers.decision is not None)
    def decision_function(self, X: _Rows) -> Any:
        return self.answers[X.positions].decision

    @available_if(lambda self: self.answers.probabilities is not None)
    def predict_proba(self, X: _Rows) -> Any:
        return self.answers[X.positions].probabilities


@dataclass(frozen=True)
class Scoring:
    """A score, where higher is better. It is NaN on rows where it has no meaning.

    ``positive`` is the class that a score such as F1 is about, once ``of`` has seen the target.
    """

    name: str
    task: Task
    scorer: Callable[..., float]
    is_named: bool = True
    positive: Any = None

    @classmethod
    def of(
        cls, scoring: str | Callable | None, task: Task, y: np.ndarray | None = None
    ) -> "Scoring":
        """None is accuracy or R². With the training labels ``y``, the score must suit them too."""
        if callable(scoring):
            function = vars(scoring).get("_score_func", scoring) if _is_made(scoring) else scoring
            found = cls(getattr(function, "__name__", "score"), task, scoring, is_named=False)
        else:
            name = DEFAULTS[task] if scoring is None else _checked_name(scoring, task)
            found = cls(name, task, _scorer_named(name))
        if y is None or found.is_default:
            return found
        if found.is_named and _OF_ONE_CLASS.fullmatch(found.name) and len(pd.unique(y)) == 2:
            found = replace(found, positive=positive_class(y))
        found._check_suits(np.asarray(y))
        return found

    @property
    def is_default(self) -> bool:
        return self.is_named and self.name == DEFAULTS[self.task]

    @property
    def title(self) -> str:
        words = self.name.replace("_", " ").capitalize()
        return "R²" if self.name == "r2" else words.replace("Roc auc", "ROC AUC")

    @property
    def _method(self) -> str:
        """What the scorer asks a model for first. A plain function may ask for anything."""
        if not _is_made(self.scorer):
            return "predict_proba" if self.task == "classification" else "predict"
        return str(np.ravel(vars(self.scorer)["_response_method"])[0])

    @property
    def needs_probabilities(self) -> bool:
        return self._method == "predict_proba"

    @property
    def needs_decision(self) -> bool:
        return self._method == "decision_function" or (
            self.needs_probabilities and not _is_made(self.scorer)
        )

    @property
    def counts_labels(self) -> bool:
        """Whether the confusion matrix alone decides it."""
        is_of_labels = self.task == "classification" and self._method == "predict"
        return self.is_named and is_of_labels and self.takes_weights

    @property
    def is_area(self) -> bool:
        return self.is_named and self.name == "roc_auc"

    def __call__(self, y: np.ndarray, answers: Answers, weights: np.ndarray | None = None) -> float:
        if (value := self._directly(y, answers.predicted, weights)) is not None:
            return value
        return self.of_numbered(*self.numbered(y, answers), weights)

    def _directly(
        self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None
    ) -> float | None:
        """The usual scores. A study needs thousands, and a scorer's checks outlast the sums."""
        if not self.is_named or not len(y):
            return None
        mean = partial(np.average, weights=weights)
        if self.name == "accuracy":
            return float(mean(y == predicted))
        if self.name == "balanced_accuracy":
            codes, weights = pd.factorize(y)[0], np.ones(len(y)) if weights is None else weights
            right, sizes = (np.bincount(codes, weights * rows) for rows in (y == predicted, 1))
            return float(np.mean(right[sizes > 0] / sizes[sizes > 0]))
        if self.task != "regression" or y.ndim > 1 or not np.isfinite(predicted).all():
            return None
        errors = y.astype(float) - predicted
        if self.name == "r2" and np.ptp(y):
            return float(1 - mean(errors**2) / mean((y - mean(y)) ** 2))
        if self.name in _MEAN_ERRORS:
            power, root = _MEAN_ERRORS[self.name]
            return -float(mean(np.abs(errors) ** power) ** root)
        return None

    def of_numbered(self, y: np.ndarray, answers: Answers, weights: np.ndarray | None) -> float:
        if (value := self._directly(y, answers.predicted, weights)) is not None:
            return value
        try:
            return self._apply(y, answers, weights)
        except _ColumnsRead:
            raise
        except (ValueError, AttributeError):  # such as a curve for a class that no row has
            return np.nan

    def numbered(self, y: np.ndarray, answers: Answers) -> tuple[np.ndarray, Answers]:
        """Classes as numbers, the positive one as 1. A user's own scorer keeps the labels."""
        if self.task == "regression" or not self.is_named:
            return y, answers
        known = np.unique(answers.predicted) if answers.classes is None else answers.classes
        classes = pd.Index(known).append(pd.Index(pd.unique(y))).unique()
        decision, probabilities = answers.decision, answers.probabilities
        if probabilities is not None:
            probabilities = np.pad(probabilities, ((0, 0), (0, len(classes) - len(known))))
        if len(known) == 2 and (_OF_ONE_CLASS.fullmatch(self.name) or self.is_area):
            positive = known[1] if self.is_area else self.positive
            positive = positive_class(y) if positive is None else positive
            if known[0] == positive:
                decision = None if decision is None else -decision
                probabilities = None if probabilities is None else probabilities[:, 1::-1]
            predicted = 1 * (answers.predicted == positive)  # an unknown class is a negative too
            return 1 * (y == positive), Answers(predicted, np.arange(2), decision, probabilities)
        predicted = classes.get_indexer(answers.predicted)
        numbered = Answers(predicted, np.arange(len(classes)), decision, probabilities)
        return classes.get_indexer(y), numbered

    @cached_property
    def takes_weights(self) -> bool:
        function = vars(self.scorer)["_score_func"] if _is_made(self.scorer) else self.scorer
        refuses = self.name.startswith("roc_auc_ovo")
        return "sample_weight" in inspect.signature(function).parameters and not refuses

    def _apply(self, y: np.ndarray, answers: Answers, weights: np.ndarray | None) -> float:
        weighted = {"sample_weight": weights} if weights is not None and self.takes_weights else {}
        with ignoring(UserWarning):  # that a class is never predicted
            scorer = self._told_of(answers.classes)
            return float(scorer(_Replay(answers), _Rows(np.arange(len(y))), y, **weighted))

    def _told_of(self, classes: np.ndarray | None) -> Callable[..., float]:
        """A loss of probabilities has a value on rows that lack a class, if it knows them all."""
        if not (self.is_named and _OF_PROBABILITIES.search(self.name)):
            return self.scorer
        scorer = copy.copy(self.scorer)
        vars(scorer)["_kwargs"] = vars(scorer)["_kwargs"] | {"labels": classes}
        return scorer

    def _flawless(self, y: np.ndarray) -> tuple[np.ndarray, Answers]:
        if self.task == "regression":
            y = np.array([y.min(), y.max()])
            return y, Answers(y)
        y = np.sort(pd.unique(y))
        sure = np.eye(len(y))
        return y, Answers(y, y, sure[:, 1] - 0.5 if len(y) == 2 else sure, sure)

    def best(self, y: np.ndarray) -> float:
        """The score of flawless answers."""
        return float(np.nan_to_num(self(*self._flawless(y)), nan=np.inf))

    @property
    def worst(self) -> float:
        is_share = self.is_named and self.task == "classification" and not _SIGNED.match(self.name)
        return 0.0 if is_share else -np.inf

    def _check_suits(self, y: np.ndarray) -> None:
        """So that a scorer that cannot work fails before any circuit runs."""
        y, flawless = self._flawless(y)
        try:
            self._apply(*self.numbered(y, flawless), None)
        except _ColumnsRead:
            raise
        except (ValueError, TypeError, AttributeError) as error:
            what = "this target" if self.task == "regression" else f"these {len(y):,} classes"
            cause = f"{str(error).rstrip('.')}. Choose another, such as {_USUAL[self.task]}."
            for wider in (f"{self.name}_macro", f"{self.name}_ovr"):
                if wider in get_scorer_names():
                    cause = f"it is for two. Choose {wider}."
            raise InputError(f"scoring={self.name!r} cannot score {what}: {cause}") from None


def positive_class(y: np.ndarray) -> Any:
    """The label 1, true, yes or positive, and failing that the rarer class.

    >>> positive_class(np.array(["no", "Yes", "Yes"])), positive_class(np.array(["a", "b", "b"]))
    ('Yes', 'a')
    """
    counts = pd.Series(y, dtype=object).value_counts().sort_index(ascending=False)
    labels = counts.sort_values(kind="stable").index.tolist()
    return next((label for label in labels if str(label).lower() in _AFFIRMATIVE), labels[0])


def _is_made(scorer: Callable) -> bool:
    """Whether it comes from ``make_scorer``, as all named scorers do."""
    return isinstance(scorer, type(_scorer_named("accuracy")))


def _checked_name(name: object, task: Task) -> str:
    if not isinstance(name, str) or name not in get_scorer_names():
        close = difflib.get_close_matches(str(name).lower(), get_scorer_names(), 1, 0.7)
        hint = f"Did you mean {close[0]!r}?" if close else f"Try {_USUAL[task]}."
        raise InputError(f"scoring={name!r} is not the name of a scikit-learn scorer. {hint}")
    if bool(_FOR_REGRESSION.fullmatch(name)) != (task == "regression"):
        raise InputError(f"scoring={name!r} is not a score for {task}. Try {_USUAL[task]}.")
    return name
