"""Tang's classical twin of the quantum algorithm."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from qfs.core.docstrings import documented
from qfs.estimators.base import RandomState
from qfs.recommend.base import Recommender, Scores
from qfs.recommend.references import SVDRecommender
from qfs.recommend.sampling import Sketch
from qfs.recommend.spectrum import wanted_rank

_FAILURE = 0.2  # for each inner product; the median is far safer than this bound
_CANDIDATES_FOR_AN_ITEM = 100
_MOST_CANDIDATES = 10**6
_ROUNDING = 1e-10


@documented(SVDRecommender)
class InspiredRecommender(Recommender):
    """Tang's classical algorithm, which projects a user's row by sampling. It runs no circuit.

    Its cost is bounded whatever the matrix's size. ``fit`` reads at most ``n_samples**2`` entries
    of the store. An answer reads at most ``n_samples`` for each distinct column that it draws.
    ``recommend`` draws 100 candidates for each item asked for, and ranks those by their entries in
    the projected row.

    Parameters
    ----------
    n_samples : int, default=500
        How many rows and columns the sketch (ModFKV) draws. Errors fall as its inverse root.
    precision : float, default=0.1
        The bound on an estimated inner product's error, relative to the two norms.

    Attributes
    ----------
    sketch_ : Sketch
        The sampled rows, with their singular ``values`` and ``vectors``.

    Examples
    --------
    >>> import qfs
    >>> model = qfs.recommend.InspiredRecommender(rank=1, random_state=0)
    >>> model.fit([[1, 1, 0], [1, 1, 1], [0, 1, 0]]).recommend(2)
    [0, 2]
    """

    method, label = "inspired", "Tang's sampling algorithm (classical)"

    def __init__(
        self,
        threshold: PositiveFloat | None = None,
        n_samples: Annotated[int, Field(ge=1, le=5000)] = 500,
        *,
        rank: PositiveInt | None = None,
        precision: Annotated[float, Field(ge=0.01, le=1)] = 0.1,
        random_state: RandomState = None,
    ) -> None:
        self.threshold, self.n_samples, self.rank = threshold, n_samples, rank
        self.precision, self.random_state = precision, random_state

    def _prepare(self) -> None:
        settings, rng = self.settings_, np.random.default_rng([self.seed_, 1])
        rank = wanted_rank(settings.threshold, settings.rank, self.store_.shape)
        self.sketch_ = Sketch.draw(self.store_, settings.n_samples, settings.threshold, rank, rng)
        self.rank_ = len(self.sketch_.values)

    def _weights(self, row: int) -> tuple[np.ndarray | None, np.random.Generator]:
        """The same for a user on every call. None if the projected row is empty."""
        rng = np.random.default_rng([self.seed_, 2, row])
        sketch = self.sketch_
        products = sketch.sampled.inner_products(row, self.settings_.precision, _FAILURE, rng)
        length = np.linalg.norm(products @ sketch.vectors / sketch.values)
        if length <= _ROUNDING * self.store_.row_norms(np.array([row]))[0]:
            return None, rng
        return sketch.weights(products), rng

    def _scores(self, rows: np.ndarray, n: int) -> Iterator[Scores]:
        sampled = self.sketch_.sampled
        count = min(_CANDIDATES_FOR_AN_ITEM * max(n, 10), _MOST_CANDIDATES)
        for row in rows:
            weights, rng = self._weights(row)
            if weights is None:
                yield np.empty(0, dtype=int), np.empty(0)
            else:
                columns = np.unique(sampled.propose(weights, count, rng))
                yield columns, sampled.combine(weights, columns)[0]

    def _sample(self, row: int, n: int) -> np.ndarray:
        weights, _ = self._weights(row)
        if weights is None:
            raise self._nothing_for(row)
        return self.sketch_.sampled.sample(weights, n, self._stream)
