"""Leave-one-out hit rates."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from qfs.core.errors import InputError
from qfs.core.progress import track
from qfs.recommend.base import Recommender
from qfs.recommend.ids import Ids
from qfs.recommend.store import TreeStore


def leave_one_out(
    ratings: Any, seed: int = 0, max_users: int = 2000
) -> tuple[TreeStore, dict[Any, Any]]:
    """Hold out one rating of each user. A user with a single rating keeps it.

    Parameters
    ----------
    ratings : array-like, sparse matrix, DataFrame or TreeStore
        In any form that a recommender's ``fit`` takes.
    seed : int, default=0
        Seeds the choice of ratings and users.
    max_users : int, default=2000
        Of more users than this, so many are chosen at random.

    Returns
    -------
    store : TreeStore
        The other ratings, to fit on.
    held_out : dict
        For each of those users, the item that was held out.

    Examples
    --------
    >>> import qfs
    >>> store, held_out = qfs.recommend.leave_one_out([[1, 1, 0], [1, 1, 1], [0, 1, 0]])
    >>> store.n_ratings, list(held_out)
    (4, [0, 1])
    """
    store, rng = TreeStore.of(ratings), np.random.default_rng(seed)
    rows, columns, values = store.triples()
    order = np.lexsort((columns, rows))
    counts = np.bincount(rows)
    starts, tested = np.cumsum(counts) - counts, np.flatnonzero(counts > 1)
    if not len(tested):
        raise InputError("No user has two ratings, so none can be left out. Add more ratings.")
    if len(tested) > max_users:
        tested = np.sort(rng.choice(tested, max_users, replace=False))
    out = [starts[row] + rng.integers(counts[row]) for row in tested]
    held_out = {store.users[rows[k]]: store.items[columns[k]] for k in order[out]}
    rest = np.delete(order, out)
    users, items = (Ids(ids.kind, len(ids), ids.names) for ids in (store.users, store.items))
    return TreeStore(users, items, rows[rest], columns[rest], values[rest]), held_out


def hit_rate(model: Recommender, held_out: Mapping[Any, Any], n: int = 10) -> float:
    """Measure how often a recommender finds the item that was held out.

    Parameters
    ----------
    model : Recommender
        Fitted on the store that :func:`leave_one_out` gave.
    held_out : mapping
        Each user's held-out item.
    n : int, default=10
        How many of the best items count.

    Returns
    -------
    float
        The share of the users whose held-out item is among those.

    Examples
    --------
    >>> import qfs
    >>> model = qfs.recommend.PopularityRecommender().fit([[1, 1, 0], [1, 1, 1], [0, 1, 0]])
    >>> qfs.recommend.hit_rate(model, {0: 2, 2: 2}, n=1)
    0.5
    """
    if not held_out:
        raise InputError("No rating is held out. Give the second result of leave_one_out.")
    hits = 0
    with track(f"Evaluating {model.method}", len(held_out)) as advance:
        for item, ranking in zip(held_out.values(), model.rankings(held_out, n), strict=True):
            hits += item in ranking
            advance(1)
    return hits / len(held_out)
