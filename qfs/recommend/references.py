"""The plain methods against which the others are judged."""

from collections.abc import Iterator

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from qfs.core.docstrings import documented
from qfs.estimators.base import RandomState
from qfs.recommend.base import Recommender, Scores
from qfs.recommend.spectrum import Spectrum, n_kept, wanted_rank

_ROUNDING = 1e-10


@documented()
class SVDRecommender(Recommender):
    """The exact projection of a user's row onto the top singular vectors. It reads every rating.

    Parameters
    ----------
    threshold : float, default=None
        The smallest singular value to keep.
    rank : int, default=None
        How many singular values to keep, instead of a threshold. With neither, it is 10, or a third
        of the matrix's shorter side if that is less.
    random_state : int, RandomState or Generator, default=None
        Seeds all that is drawn.

    Examples
    --------
    >>> import qfs
    >>> qfs.recommend.SVDRecommender(rank=1).fit([[1, 1, 0], [1, 1, 1], [0, 1, 0]]).recommend(2)
    [0, 2]
    """

    method, label = "svd", "truncated SVD"

    def __init__(
        self,
        threshold: PositiveFloat | None = None,
        *,
        rank: PositiveInt | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.threshold, self.rank, self.random_state = threshold, rank, random_state

    def _prepare(self) -> None:
        threshold = self.settings_.threshold
        rank = wanted_rank(threshold, self.settings_.rank, self.store_.shape)
        self._spectrum = Spectrum(self.store_.to_matrix(), rank)
        self.rank_: int = n_kept(self._spectrum.values, threshold, rank)

    def _scores(self, rows: np.ndarray, n: int) -> Iterator[Scores]:
        projections = self._spectrum.filtered(rows, np.ones(self.rank_))
        for norm, projected in zip(self.store_.row_norms(rows), projections, strict=True):
            columns = np.flatnonzero(np.abs(projected) > _ROUNDING * norm)
            yield columns, projected[columns]

    def _sample(self, row: int, n: int) -> np.ndarray:
        ((columns, projected),) = self._scores(np.array([row]), n)
        return self._draw(row, columns, projected**2, n)


@documented(SVDRecommender)
class PopularityRecommender(Recommender):
    """Ranks and samples items by how many users have rated them, whoever asks.

    Examples
    --------
    >>> import qfs
    >>> qfs.recommend.PopularityRecommender().fit([[1, 1, 0], [1, 1, 1], [0, 1, 0]]).recommend(2)
    [0, 2]
    """

    method, label = "popularity", "popularity"

    def __init__(self, *, random_state: RandomState = None) -> None:
        self.random_state = random_state

    def _prepare(self) -> None:
        self._counts: Scores = np.unique(self.store_.triples()[1], return_counts=True)

    def _can_serve(self, rows: np.ndarray) -> np.ndarray:
        return np.ones(len(rows), dtype=bool)

    def _scores(self, rows: np.ndarray, n: int) -> Iterator[Scores]:
        return (self._counts for _ in rows)

    def _sample(self, row: int, n: int) -> np.ndarray:
        return self._draw(row, *self._counts, n)
