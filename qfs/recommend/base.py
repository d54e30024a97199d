"""What every recommender does."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from numbers import Integral
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from qfs.core.archive import File, write_archive
from qfs.core.component import schema_of
from qfs.core.docstrings import documented
from qfs.core.errors import InputError, QfsWarning, warn_caller
from qfs.estimators.base import drawn_seed
from qfs.estimators.saving import settings_to_save
from qfs.recommend.store import TreeStore

MAX_COUNT = 10**7
MAX_TRIES = 1000  # for each sample, by any method that throws some away

# Columns in ascending order, and how good each is. A column that is left out cannot be chosen.
Scores = tuple[np.ndarray, np.ndarray]


class Recommender(BaseEstimator, ABC):
    """The base of the recommenders, which sample and rank items for the users of a ratings matrix.

    Attributes
    ----------
    store_ : TreeStore
        The ratings.
    rank_ : int or None
        How many singular values are kept. Popularity leaves it None.
    seed_ : int
        Fixes the rankings, and the sequence of samples.
    notes_ : list of str
        What you should know about the ratings and the answers.
    """

    method: ClassVar[str]
    label: ClassVar[str]
    rank_: int | None = None

    def fit(self, matrix: Any) -> Self:
        """Take in the ratings.

        Parameters
        ----------
        matrix : array-like or sparse matrix of shape (n_users, n_items), DataFrame or TreeStore
            In a matrix, 0 means unrated. A data frame has the columns user, item and rating. A
            store is shared, and not copied.

        Returns
        -------
        self
            The fitted recommender.
        """
        # Plain values, because pickle and joblib cannot find the schema's class.
        checked = schema_of(type(self))(**self.get_params(deep=False))
        self.settings_ = SimpleNamespace(**dict(checked))
        self.store_ = TreeStore.of(matrix)
        self.seed_ = self._seed()
        self._stream = np.random.default_rng(self.seed_)
        self._version = -1
        self._refresh()
        return self

    @documented(TreeStore.set)
    def add_rating(self, user: Any, item: Any, rating: float) -> Self:
        """Add or replace a rating, in logarithmic time. The next answer takes it into account.

        Returns
        -------
        self
            The recommender.
        """
        check_is_fitted(self)
        self.store_.set(user, item, rating)
        return self

    def sample(self, user: Any, n: int = 1) -> np.ndarray:
        """Draw items for a user, independently, and whether they are rated or not.

        Parameters
        ----------
        user : int or str
            The user's id, which in a matrix is the row's number.
        n : int, default=1
            The number of draws.

        Returns
        -------
        ndarray of shape (n,)
            The numbers of columns. ``store_.items[j]`` is the id of column ``j``.
        """
        return self._sample(self._row(user), _count(n))

    @documented(sample)
    def recommend(self, user: Any, n: int = 10) -> list[Any]:
        """Rank the items that a user has not rated.

        Parameters
        ----------
        n : int, default=10
            The most items to give.

        Returns
        -------
        list
            The ids of the best items, with the best first.
        """
        row, n = self._row(user), _count(n)
        (scores,) = self._scores(np.array([row]), n)
        if not len(scores[0]):
            raise self._nothing_for(row)
        return self._best(row, scores, n)

    def rankings(self, users: Iterable[Any], n: int = 10) -> Iterator[list[Any]]:
        """Do what :meth:`recommend` does, for many users at once.

        Parameters
        ----------
        users : iterable
            The users' ids.
        n : int, default=10
            The most items for each.

        Yields
        ------
        list
            Each user's best items. It is empty where ``recommend`` would have nothing to go by.
        """
        self._refresh()
        rows = np.array([self.store_.users.position(user) for user in users], dtype=int)
        served = self._can_serve(rows)
        scores = self._scores(rows[served], _count(n))
        for row, is_served in zip(rows, served, strict=True):
            yield self._best(row, next(scores), n) if is_served else []

    def summary(self) -> dict[str, Any]:
        """What was fitted: ``method``, ``label`` and ``rank``, which popularity leaves as None.

        The circuit and its emulation add ``phase_bits``, ``qubits`` and ``two_qubit_gates``.
        """
        self._refresh()
        return {"method": self.method, "label": self.label, "rank": self.rank_}

    def save(self, path: File) -> Self:
        """Write the settings and all the ratings, for ``qfs.recommend.load``.

        Parameters
        ----------
        path : str, path or binary stream
            An earlier file is replaced whole or not at all.

        Returns
        -------
        self
            The recommender.
        """
        check_is_fitted(self)
        write_archive(path, "recommender", self.saved_content() | {"store": self.store_.to_saved()})
        return self

    def saved_content(self) -> dict[str, Any]:
        # Settings take effect at fit, but for the backend, which is opened for each answer.
        backend = {k: v for k, v in self.get_params(deep=False).items() if k == "backend"}
        settings = settings_to_save(vars(self.settings_) | backend, self.seed_)
        return {"method": self.method, **settings}

    @abstractmethod
    def _prepare(self) -> None:
        """Work out what the answers need from the store as it is now."""

    @abstractmethod
    def _scores(self, rows: np.ndarray, n: int) -> Iterator[Scores]: ...

    @abstractmethod
    def _sample(self, row: int, n: int) -> np.ndarray: ...

    def _seed(self) -> int:
        state = self.settings_.random_state
        return state if isinstance(state, int) else drawn_seed(state or np.random.default_rng())

    def _refresh(self) -> None:
        check_is_fitted(self)
        if self._version != self.store_.version:
            if not self.store_.norm:
                raise InputError("Every rating is now 0. Add some others.")
            self.notes_ = list(self.store_.notes)
            self._prepare()
            self._version = self.store_.version

    def _note(self, *notes: str) -> None:
        for note in notes:
            if note not in self.notes_:
                self.notes_.append(note)
            warn_caller(note, QfsWarning)

    def _can_serve(self, rows: np.ndarray) -> np.ndarray:
        return self.store_.row_norms(rows) > 0

    def _row(self, user: Any) -> int:
        self._refresh()
        row = self.store_.users.position(user)
        if not self._can_serve(np.array([row]))[0]:
            raise InputError(
                f"User {user!r} has no ratings other than 0, so there is nothing to go by. Add a "
                "rating, or recommend by popularity."
            )
        return row

    def _best(self, row: int, scores: Scores, n: int) -> list[Any]:
        unrated = ~self.store_.is_rated(row, scores[0])
        columns, values = (part[unrated] for part in scores)
        return [self.store_.items[j] for j in columns[np.argsort(-values, kind="stable")[:n]]]

    def _draw(self, row: int, columns: np.ndarray, weights: np.ndarray, n: int) -> np.ndarray:
        if not len(columns):
            raise self._nothing_for(row)
        return self._stream.choice(columns, n, p=weights / weights.sum())

    def _nothing_for(self, row: int) -> InputError:
        return InputError(
            f"Next to nothing of the ratings of user {self.store_.users[row]!r} lies along the "
            "singular vectors that are kept. Raise the rank, lower the threshold, or recommend by "
            "popularity."
        )


def _count(n: Any) -> int:
    if not isinstance(n, Integral) or not 0 <= int(n) <= MAX_COUNT:
        raise InputError(f"Ask for a whole number of items from 0 to {MAX_COUNT:,}, not {n!r}.")
    return int(n)
