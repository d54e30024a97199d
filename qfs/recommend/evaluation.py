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
    """The ratings without one of each user's, and the item that each user had left out.

    Users with a single rating keep it. Past ``max_users``, that many are chosen at random.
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
    """The share of users whose held-out item is among the ``n`` that a fitted model ranks first."""
    if not held_out:
        raise InputError("No rating is held out. Give the second result of leave_one_out.")
    hits = 0
    with track(f"Evaluating {model.method}", len(held_out)) as advance:
        for item, ranking in zip(held_out.values(), model.rankings(held_out, n), strict=True):
            hits += item in ranking
            advance(1)
    return hits / len(held_out)
