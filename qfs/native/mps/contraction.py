"""Lists the multiplications in an overlap of two matrix product states, without the known zeros.

From left to right, the environment E[a, b] joins the bra's bond a with the ket's bond b. A site
first forms T[a, s, b'] = sum E[a, b] ket[b, s, b'], then E[a', b'] = sum conj(bra[a, s, a']) T.
"""

from typing import NamedTuple

import numpy as np

from qfs.core.digest import digest
from qfs.native.mps.states import Pattern

# As many as one half of a site takes with dense tensors of bond dimension 128.
MAX_PRODUCTS = 2**22
_MAX_LISTED = 2**25


class Contraction(NamedTuple):
    """Sums of products, shared between sites that look alike.

    Attributes
    ----------
    sites : (first sum of T, first sum of E, end of sums, first bra entry, first ket entry)
    starts
        Sum k adds up ``products[starts[k]:starts[k + 1]]``.
    products : (number of an E or a T, entry of the site)
    widest : int
        The most sums that any E or T has.
    work : int
        Products for one pair.
    """

    sites: np.ndarray
    starts: np.ndarray
    products: np.ndarray
    widest: int
    work: int


def contraction(bras: list[Pattern], kets: list[Pattern]) -> Contraction | None:
    """None if the list would be too long, for one site or for all."""
    known: dict[str, tuple[list[int], int, np.ndarray]] = {}
    counts: list[np.ndarray] = []
    products: list[np.ndarray] = []
    sites, live = [], np.zeros(1, dtype=int)
    n_sums = bra_entry = ket_entry = work = 0
    for bra, ket in zip(bras, kets, strict=True):
        key = digest(live, *bra, *ket)
        if key not in known:
            halves = _site(live, bra, ket)
            if halves is None or sum(map(len, products)) > _MAX_LISTED:
                return None
            bounds = [n_sums]
            for half in halves:
                counts.append(half.counts)
                products.append(half.products)
                bounds.append(n_sums := n_sums + len(half.counts))
            known[key] = bounds, sum(len(half.products) for half in halves), halves[1].targets
        bounds, n_products, live = known[key]
        sites.append((*bounds, bra_entry, ket_entry))
        bra_entry, ket_entry = bra_entry + bra.n_entries, ket_entry + ket.n_entries
        work += n_products
    starts = np.concatenate([[0], *counts]).cumsum()
    return Contraction(np.array(sites), starts, np.vstack(products), max(map(len, counts)), work)


class _Sums(NamedTuple):
    targets: np.ndarray
    counts: np.ndarray
    products: np.ndarray


def _site(live: np.ndarray, bra: Pattern, ket: Pattern) -> tuple[_Sums, _Sums] | None:
    """``live`` holds the flat indices at which E can differ from zero."""
    a, b = np.divmod(live, ket.shape[0])
    width = ket.shape[2]
    if (found := _matches(b, ket.left)) is None:
        return None
    e, k = found
    inner = _sums((2 * a[e] + ket.physical[k]) * width + ket.right[k], e, ket.entry[k])
    a_and_s, b = np.divmod(inner.targets, width)
    if (found := _matches(a_and_s, 2 * bra.left + bra.physical)) is None:
        return None
    t, k = found
    return inner, _sums(bra.right[k] * width + b[t], t, bra.entry[k])


def _matches(keys: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Every (i, j) with keys[i] == others[j]."""
    order = np.argsort(others, kind="stable")
    first, end = (np.searchsorted(others[order], keys, side) for side in ("left", "right"))
    counts = end - first
    if counts.sum() > MAX_PRODUCTS:
        return None
    i = np.repeat(np.arange(len(keys)), counts)
    return i, order[np.arange(len(i)) + (end - counts.cumsum())[i]]


def _sums(targets: np.ndarray, sources: np.ndarray, entries: np.ndarray) -> _Sums:
    distinct, counts = np.unique(targets, return_counts=True)
    products = np.column_stack([sources, entries])[np.argsort(targets, kind="stable")]
    return _Sums(distinct, counts, products.astype(np.uint32))
