"""The order in which pairs of a bandwidth and a C are tried, and which of them wins."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from qfs.estimators.candidates import Candidate

# Scores on a few hundred rows are noisy. Near ties go to the narrower kernel, which more rows
# favor, and to the smaller C, which is quicker to solve.
LEAN = 0.01  # of the error, for each step


@dataclass(frozen=True)
class Trial:
    """How one setting did on held-out rows.

    ``merit`` is at most 1, and moves smoothly where accuracy takes coarse steps. It ranks the
    settings unless the user states a score, and then breaks ties.
    """

    score: float
    merit: float
    is_stated: bool

    def rank(self, lean: float = 0.0) -> tuple[float, ...]:
        """Higher is better. ``lean`` forgives that share of the error."""
        merit = self.merit + lean * (1 - self.merit)
        return tuple(np.nan_to_num([self.score if self.is_stated else 0, merit], nan=-np.inf))


class Search:
    """Tries the usual candidates, or all, at one C, and from the best climbs to a summit.

    ``trial(candidate, step)`` cross-validates by positions among the candidates and the values of
    C. The scaled candidates come first, with rising bandwidths.
    """

    def __init__(
        self,
        trial: Callable[[int, int], Trial],
        candidates: list[Candidate],
        n_steps: int,
        tries_all: bool,
    ) -> None:
        self.trial, self.n_steps = cache(trial), n_steps
        self.usual = [i for i, each in enumerate(candidates) if tries_all or not each.is_spare]
        self.n_scaled = sum(each.preparation.bandwidth is not None for each in candidates)
        self.scores: list[float | None] = [None] * len(candidates)
        self._summits: dict[int, int] = {}

    def _rank(self, point: tuple[int, int]) -> tuple[float, ...]:
        (candidate, step), trial = point, self.trial(*point)
        if np.isfinite(trial.score):
            earlier = self.scores[candidate]
            self.scores[candidate] = trial.score if earlier is None else max(earlier, trial.score)
        narrowness = candidate if self.n_steps > 1 and candidate < self.n_scaled else 0
        return trial.rank(LEAN * (narrowness - step))

    def _first_step(self, candidate: int) -> int:
        """A wide kernel needs a larger C to bend as much."""
        return int(self.n_steps > 1 and candidate < len(self.usual) // 2)

    def _climb(self, point: tuple[int, int], reach: int) -> tuple[int, int]:
        while True:
            i, j = point
            near = [(i, k) for k in (j - 1, j + 1) if 0 <= k < self.n_steps]
            near += [(k, j) for k in (i - reach, i + reach) if 0 <= k < self.n_scaled > i]
            if (best := max([point, *near], key=self._rank)) == point:
                return point
            point = best

    def best(self) -> int:
        starts = [(i, self._first_step(i)) for i in self.usual]
        candidate, step = self._climb(max(starts, key=self._rank), reach=1)
        self._summits[candidate] = step
        return candidate

    def best_step(self, candidate: int) -> int:
        if candidate not in self._summits:
            self._summits[candidate] = self._climb((candidate, self._first_step(candidate)), 0)[1]
        return self._summits[candidate]
