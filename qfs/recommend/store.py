"""The data structure that both algorithms assume, after Kerenidis and Prakash (2017)."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from qfs.core.errors import InputError
from qfs.core.memory import require_memory
from qfs.recommend.columns import column_for
from qfs.recommend.forest import Forest, leaf_numbers
from qfs.recommend.ids import Ids

_SMALLEST, _LARGEST = 1e-50, 1e50  # Squares and their sums stay finite and above zero.


class TreeStore:
    """A sparse users-by-items matrix with logarithmic updates, look-ups and samples.

    Each row has a tree over its ratings' squares, and one more tree is over the rows' norms.
    Build it with :meth:`from_matrix` or :meth:`from_ratings`.

    Attributes
    ----------
    users, items : Ids
        ``items[j]`` is the id of column ``j``.
    reads : int
        How many entries, stored or not, and norms have been handed out.
    version : int
        Counts the changes, so that a recommender can tell when it is out of date.
    notes : list of str
        What you should know, such as that some ratings were repeated.

    Examples
    --------
    >>> from qfs.recommend import TreeStore
    >>> store = TreeStore.from_ratings(["ann", "bo", "ann"], ["tea", "tea", "jam"], [3, 1, 4])
    >>> store.shape, store.items[0]
    ((2, 2), 'jam')
    """

    def __init__(
        self, users: Ids, items: Ids, rows: np.ndarray, columns: np.ndarray, values: np.ndarray
    ) -> None:
        """``rows`` ascends, and no entry is repeated."""
        require_memory(100 * (len(users) + len(rows)), "The tree store", "Use fewer ratings.")
        if not (usable := _usable(values)).all():
            bad = int(usable.argmin())
            raise _bad_rating(users[rows[bad]], items[columns[bad]], float(values[bad]))
        if not values.any():
            raise InputError("There are no ratings other than 0. Give some.")
        self.users, self.items = users, items
        self.reads = self.version = 0
        self.notes: list[str] = []
        counts, everyone = np.bincount(rows, minlength=len(users)), np.arange(len(users))
        self._rows = Forest(columns, values, counts)
        self._norms = Forest(everyone, np.sqrt(self._rows.totals(everyone)), np.array([len(users)]))
        keys = _keys(rows, columns)
        order = np.argsort(keys, kind="stable")
        self._sorted_keys, self._leaves = keys[order], leaf_numbers(counts)[order].astype(np.int32)
        if not np.diff(self._sorted_keys).all():
            raise InputError(
                "The matrix holds an entry twice, and SciPy would add the two. Call its "
                "sum_duplicates() if that is meant, or keep the last with TreeStore.from_ratings."
            )
        self._later_leaves: dict[int, dict[int, int]] = {}  # by row, then column

    @classmethod
    def of(cls, ratings: Any) -> "TreeStore":
        """A store as it is, or one for a matrix or a data frame of user, item and rating."""
        if isinstance(ratings, TreeStore):
            return ratings
        if isinstance(ratings, pd.DataFrame):
            return cls._from_frame(ratings)
        return cls.from_matrix(ratings)

    @classmethod
    def _from_frame(cls, frame: pd.DataFrame) -> Self:
        names = [column_for(role, frame.columns) for role in ("user", "item", "rating")]
        if None in names:
            raise InputError(
                "A data frame needs the columns user, item and rating. Without ratings, give "
                "frame.assign(rating=1). Give other columns to TreeStore.from_ratings, and a "
                "users-by-items frame as frame.fillna(0).to_numpy()."
            )
        notes = []
        time = column_for("time", frame.columns)
        if time is not None and frame.duplicated(names[:2]).any():
            frame, note = _in_order_of_time(frame, time)
            notes.append(note)
        store = cls.from_ratings(*(frame[name] for name in names))
        store.notes += notes
        return store

    @classmethod
    def from_matrix(cls, matrix: Any) -> Self:
        """Make a store from a matrix. The ids are the numbers of its rows and columns.

        Parameters
        ----------
        matrix : array-like or sparse matrix of shape (n_users, n_items)
            The ratings, with 0 for unrated.

        Returns
        -------
        TreeStore
        """
        if np.ma.isMaskedArray(matrix):
            matrix = matrix.filled(0)
        try:
            entries = sparse.coo_array(matrix if sparse.issparse(matrix) else _numbers(matrix))
            n_users, n_items = entries.shape
        except (TypeError, ValueError) as error:
            raise InputError(
                "The ratings must be a matrix of numbers, with a row for each user and a column "
                "for each item. For a list of ratings, use TreeStore.from_ratings."
            ) from error
        order = np.argsort(_keys(entries.row, entries.col), kind="stable")
        order = order[entries.data[order] != 0]
        rows, columns, values = entries.row[order], entries.col[order], entries.data[order]
        return cls(Ids("user", n_users), Ids("item", n_items), rows, columns, _numbers(values))

    @classmethod
    def from_ratings(cls, users: ArrayLike, items: ArrayLike, ratings: ArrayLike) -> Self:
        """Make a store from a list of ratings. Of repeated ones, the last counts.

        Parameters
        ----------
        users, items : array-like of shape (n_ratings,)
            The ids of each rating's user and item.
        ratings : array-like of shape (n_ratings,)
            The values. Here a 0 counts as rated.

        Returns
        -------
        TreeStore
        """
        (user_ids, rows), (item_ids, columns) = Ids.of("user", users), Ids.of("item", items)
        values = _numbers(ratings)
        if not rows.shape == columns.shape == values.shape:
            raise InputError(
                f"There are {len(rows)} users, {len(columns)} items and {values.size} ratings. "
                "Give three columns of one length."
            )
        last = len(rows) - 1 - np.unique(_keys(rows, columns)[::-1], return_index=True)[1]
        store = cls(user_ids, item_ids, rows[last], columns[last], values[last])
        if n_repeats := len(rows) - len(last):
            store.notes.append(
                f"{n_repeats:,} rating(s) repeat a user and item. The last of each is used."
            )
        return store

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of users and of items."""
        return len(self.users), len(self.items)

    @property
    def n_ratings(self) -> int:
        """The number of stored ratings."""
        return int(self._rows.counts.sum())

    @property
    def norm(self) -> float:
        """The Frobenius norm."""
        return float(np.sqrt(self._norms.totals(0)))

    def row_norms(self, rows: np.ndarray) -> np.ndarray:
        self.reads += len(rows)
        return np.sqrt(self._rows.totals(rows))

    def sample_rows(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Rows drawn in proportion to their squared norms."""
        self.reads += count
        return self._norms.draw(np.zeros(count, dtype=int), rng)[0]

    def sample_entries(
        self, rows: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A column of each row, drawn in proportion to its entry's square, and that entry."""
        if not self._rows.totals(rows).all():
            raise InputError("An empty row has no entry to draw. Add a rating to it first.")
        self.reads += len(rows)
        return self._rows.draw(rows, rng)

    def entries(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The dense block where these rows and columns cross."""
        leaves = self._find(rows, columns)
        return np.where(leaves >= 0, self._rows.values(rows[:, None], leaves), 0.0)

    def is_rated(self, row: int, columns: np.ndarray) -> np.ndarray:
        return self._find(np.array([row]), columns)[0] >= 0

    def set(self, user: Any, item: Any, rating: float) -> None:
        """Add or replace a rating, in logarithmic time.

        Parameters
        ----------
        user, item : int or str
            Their ids. Either may be new.
        rating : float
            The value.
        """
        if not isinstance(rating, Real) or not _usable(rating):
            raise _bad_rating(user, item, rating)
        row, column = self.users.find(user), self.items.find(item)
        for ids, name, position in ((self.users, user, row), (self.items, item, column)):
            if position is None:
                ids.check_new(name)
        if column is None:
            column = self.items.add(item)
        if row is None:
            row = self.users.add(user)
            self._rows.add_tree()
            self._norms.append(0, row)
        leaf = int(self._find(np.array([row]), np.array([column]))[0, 0])
        if leaf < 0:
            leaf = self._later_leaves.setdefault(row, {})[column] = self._rows.append(row, column)
        self._rows.set(row, leaf, float(rating))
        self._norms.set(0, row, float(np.sqrt(self._rows.totals(row))))
        self.version += 1

    def triples(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row, column and value of every rating, as the constructor takes them."""
        self.reads += self.n_ratings
        return np.repeat(np.arange(len(self.users)), self._rows.counts), *self._rows.contents()

    def to_matrix(self) -> sparse.csr_array:
        """The ratings as a sparse array, with a row for each user and a column for each item."""
        rows, columns, values = self.triples()
        return sparse.csr_array((values, (rows, columns)), shape=self.shape)

    def to_saved(self) -> dict[str, Any]:
        ids = {
            part.kind: {"count": len(part), "names": part.names}
            for part in (self.users, self.items)
        }
        return ids | dict(zip(("rows", "columns", "values"), self.triples(), strict=True))

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> Self:
        users, items = (Ids(kind, **saved[kind]) for kind in ("user", "item"))
        rows, columns = saved["rows"], saved["columns"]
        for ids in (users, items):
            stated = saved[ids.kind]
            if ids.names != stated["names"] or type(stated["count"]) is not int:
                raise ValueError(f"its {ids.kind}s are not a count and a list")
            if ids.names is not None and len(set(ids.names)) != len(ids):
                raise ValueError(f"its {ids.kind}s are not as many as it says")
        rows_fit = (np.diff(rows) >= 0).all() and rows[-1] < len(users)
        if not rows_fit or not 0 <= columns.min() <= columns.max() < len(items):
            raise ValueError("its ratings do not fit its matrix")
        return cls(users, items, rows, columns, saved["values"])

    def _find(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The leaf of each entry of a block in its row's tree, or -1."""
        columns, places = np.unique(columns, return_inverse=True)
        is_short = self._rows.counts[rows] < len(columns)
        leaves = np.empty((len(rows), len(columns)), dtype=np.int32)
        leaves[is_short] = self._scan(rows[is_short], columns)
        leaves[~is_short] = self._look_up(rows[~is_short], columns)
        return leaves[:, places]

    def _scan(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The cheaper way for rows with fewer ratings than there are columns, which ascend."""
        counts, labels = self._rows.counts[rows], self._rows.labels(rows)
        self.reads += len(labels)
        places = np.minimum(np.searchsorted(columns, labels), len(columns) - 1)
        wanted = columns[places] == labels
        owners = np.repeat(np.arange(len(rows)), counts)
        leaves = np.full((len(rows), len(columns)), -1)
        leaves[owners[wanted], places[wanted]] = leaf_numbers(counts)[wanted]
        return leaves

    def _look_up(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        self.reads += len(rows) * len(columns)
        keys = _keys(rows[:, None], columns)
        places = np.minimum(np.searchsorted(self._sorted_keys, keys), len(self._leaves) - 1)
        leaves = np.where(self._sorted_keys[places] == keys, self._leaves[places], -1)
        for found, row in zip(leaves, rows.tolist(), strict=True):
            if later := self._later_leaves.get(row):
                np.maximum(found, [later.get(j, -1) for j in columns.tolist()] or -1, out=found)
        return leaves


def _in_order_of_time(frame: pd.DataFrame, name: Any) -> tuple[pd.DataFrame, str]:
    times = frame[name]
    if not pd.api.types.is_numeric_dtype(times):
        times = pd.to_datetime(times, format="ISO8601", errors="coerce", utc=True)
    if times.isna().any():
        return frame, "The times are not all numbers or ISO dates, so the rows' order decides."
    return frame.iloc[times.argsort(kind="stable").to_numpy()], "Their times decide which is last."


def _keys(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return rows.astype(np.int64) << 31 | columns


def _numbers(values: Any) -> np.ndarray:
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Ratings must be real numbers ({error}). Convert them.") from error


def _usable(values: Any) -> Any:
    return (values == 0) | ((abs(values) >= _SMALLEST) & (abs(values) <= _LARGEST))


def _bad_rating(user: Any, item: Any, rating: Any) -> InputError:
    return InputError(
        f"The rating of item {item!r} by user {user!r} is {rating!r}. Give a number of a size "
        f"between {_SMALLEST} and {_LARGEST}, or 0. In a matrix, write 0 for unrated."
    )
