"""95% intervals for a score and for a difference of two. They count units, and not rows."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np
import pandas as pd
from scipy import special, stats

from qfs.evaluation.scoring import Answers, Scoring

Interval = tuple[float, float]

MOST_BLOCKS = 50
# Each block costs a pass over the rows, and so many rows leave a narrow interval anyway.
MANY_ROWS, BLOCKS_FOR_MANY_ROWS = 20_000, 20
_Z = stats.norm.ppf(0.975)


@dataclass(frozen=True)
class Estimate:
    """A value with its standard error, and the error's degrees of freedom."""

    center: float
    error: float
    freedom: float = np.inf
    most: float = np.inf

    def inflated(self, inflation: float) -> "Estimate":
        """With so many times the variance."""
        return replace(self, error=self.error * np.sqrt(inflation))

    def interval(self, comparisons: int = 1) -> Interval:
        """Bonferroni's: the intervals of so many ``comparisons`` all hold 95% of the time."""
        reach = _critical(self.freedom, comparisons) * self.error
        return max(self.center - reach, -self.most), min(self.center + reach, self.most)

    def p_value(self, comparisons: int = 1) -> float:
        """Two-sided, against zero. It is below 0.05 just where the interval leaves zero out."""
        if not self.error:
            return float(self.center == 0)
        tail = special.stdtr(self.freedom, -abs(self.center) / self.error)
        return float(np.minimum(2 * tail * comparisons, 1))


@lru_cache(maxsize=1024)
def _critical(freedom: float, comparisons: int = 1) -> float:
    return float(stats.t.isf(0.025 / comparisons, freedom))


def _typical(sizes: np.ndarray) -> float:
    """The size of the unit that a random row is in."""
    return float(sizes @ sizes / sizes.sum())


def _student(n_units: float) -> float:
    return _critical(max(n_units - 1, 1))


def proportion_interval(
    right: np.ndarray, units: np.ndarray, most_rows: int, inflation: float
) -> Interval:
    """Wilson's, for as many independent rows as the units are worth (Korn and Graubard).

    That is never fewer than the units. A few units may agree by luck, so one more is imagined
    whose rows are all right or all wrong, on the toss of a coin.
    """
    sizes, share = np.bincount(units), right.mean()
    n = len(right) / _typical(sizes)
    if 0 < share < 1 and n > 1:
        scatter = np.sum((np.bincount(units, right) - share * sizes) ** 2) * n / (n - 1)
        variance = (scatter + _typical(sizes) ** 2 / 4) / len(right) ** 2
        n = np.clip(share * (1 - share) / variance * (_Z / _student(n)) ** 2, n, most_rows)
    n /= inflation
    center = (n * share + _Z**2 / 2) / (n + _Z**2)
    reach = _Z * np.sqrt(n * share * (1 - share) + _Z**2 / 4) / (n + _Z**2)
    return max(center - reach, 0.0), min(center + reach, 1.0)


def mean_gain(gains: np.ndarray, units: np.ndarray, are_wins: bool = False) -> Estimate:
    """Bonett and Price's for rows that are won or lost, and Student's for amounts."""
    gains, sizes = np.bincount(units, gains), np.bincount(units)
    n, typical = len(sizes), _typical(sizes)
    if are_wins:  # one more unit won, and one more lost
        gains, sizes = np.r_[gains, typical, -typical], np.r_[sizes, typical, typical]
    center = gains.sum() / sizes.sum()
    error = float(np.linalg.norm(gains - center * sizes) / sizes.sum())
    if are_wins:
        return Estimate(center, error, most=1.0)
    return Estimate(center, error * np.sqrt(n / (n - 1)), n - 1) if n > 1 else Estimate(0, np.inf)


@dataclass(frozen=True, eq=False)
class Jackknife:
    """For any score: leave out each unit in turn, or each of some blocks of units.

    A handful of rows of a class may all be right by luck, and then show no scatter. So, as in
    Agresti and Coull's interval, two right and two wrong units are imagined, shared among the
    classes. They get the best and the worst answers that the model gave for their class. That is
    harsher on a score of ranks or probabilities, which therefore gets half as many.
    """

    scoring: Scoring
    y: np.ndarray
    units: np.ndarray
    inflation: float = 1.0

    @cached_property
    def _blocks(self) -> np.ndarray:
        order = np.random.default_rng(0).permutation(self.units.max() + 1)
        return order[self.units] % (
            MOST_BLOCKS if len(self.y) < MANY_ROWS else BLOCKS_FOR_MANY_ROWS
        )

    @cached_property
    def _classes(self) -> list[np.ndarray]:
        """The rows of each class."""
        if self.scoring.task == "regression":
            return []
        codes = pd.factorize(self.y, sort=True)[0]
        return [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]

    @property
    def _imagined(self) -> float:
        """How many right units each class gets, and as many wrong ones."""
        is_graded = self.scoring.needs_decision or self.scoring.needs_probabilities
        return (1 if is_graded else 2) / max(len(self._classes), 1)

    def replicates(self, answers: Answers) -> np.ndarray:
        """The score with the imagined units, then without each block, then without each of them."""
        n, k = len(self.y), len(self._classes)
        y, blocks, weights = self.y, self._blocks, np.ones(n)
        if k:
            y = np.r_[y, y[[rows[0] for rows in self._classes]].repeat(2)]
            answers = Answers.joined([answers, _extremes(answers, y[n:])])
            blocks = np.r_[blocks, blocks.max() + 1 + np.arange(2 * k)]
            sizes = [_typical(np.bincount(self.units[rows])) for rows in self._classes]
            weights = np.r_[weights, np.repeat(sizes, 2) * self._imagined]
        y, answers = self.scoring.numbered(y, answers)
        # The usual scores have a slope in each row's weight, which spares a pass for each block.
        if self.scoring.counts_labels and k**2 < MOST_BLOCKS:
            whole, slopes = _confusion_slopes(self.scoring, y, answers, weights)
        elif self.scoring.is_area and k == 2 and answers.decision is not None and np.ptp(y):
            whole, slopes = _area_slopes(y, answers.decision, weights)
        else:
            kept = (blocks != block for block in range(-1, blocks.max() + 1))
            return np.array([self.scoring.of_numbered(y[r], answers[r], weights[r]) for r in kept])
        return whole - np.r_[0, np.bincount(blocks, weights * slopes)]

    def interval(self, replicates: np.ndarray) -> Interval:
        best = self.scoring.best(self.y)
        if self._classes or not (replicates < best).all():
            low, high = self._around(replicates[0], *self._changes(replicates)).interval()
            return max(low, self.scoring.worst), min(high, best)
        errors = np.log(best - replicates)  # whose luck is lopsided, but for the logarithm
        least, most = np.exp(self._around(errors[0], *self._changes(errors)).interval())
        return best - most, best - least

    def difference(self, own: np.ndarray, other: np.ndarray) -> Estimate:
        """Of two models' replicates. Each wins half of the imagined units that the other loses."""
        (real, imagined), (others, also) = self._changes(own), self._changes(other)
        return self._around(own[0] - other[0], real - others, np.r_[imagined, also] / np.sqrt(2))

    def _changes(self, replicates: np.ndarray) -> list[np.ndarray]:
        return np.split(replicates[1:] - replicates[0], [self._blocks.max() + 1])

    def _around(self, center: float, real: np.ndarray, imagined: np.ndarray) -> Estimate:
        real = real[np.isfinite(real)]
        if len(real) < 2:
            return Estimate(0, np.inf)
        variance = (len(real) - 1) * real.var() + np.nansum(imagined**2) / self._imagined
        return Estimate(center, np.sqrt(variance), len(real) - 1).inflated(self.inflation)


def _confusion_slopes(
    scoring: Scoring, y: np.ndarray, answers: Answers, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    pairs = y * (answers.predicted.max() + 1) + answers.predicted
    _, first, cells = np.unique(pairs, return_index=True, return_inverse=True)
    counts = np.bincount(cells, weights)
    score = partial(scoring.of_numbered, y[first], answers[first])
    whole, steps = score(counts), np.diag(1e-4 * counts)
    return whole, np.array([(score(counts + step) - whole) / step.sum() for step in steps])[cells]


def _area_slopes(
    y: np.ndarray, decision: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """DeLong's: from the share of the other class that each row is ranked rightly against."""
    level = np.unique(decision, return_inverse=True)[1]
    totals = np.bincount(y, weights)
    negative, positive = (np.bincount(level, weights * (y == c)) / totals[c] for c in (0, 1))
    below, above = negative.cumsum() - negative / 2, 1 - positive.cumsum() + positive / 2
    area = float(positive @ below)
    return area, (np.where(y, below[level], above[level]) - area) / totals[y]


def _extremes(answers: Answers, y: np.ndarray) -> Answers:
    """For labels that come in pairs, the answer most for each and then the one most against."""
    assert answers.classes is not None
    column = pd.Index(answers.classes).get_indexer(y)
    support = answers.decision if answers.probabilities is None else answers.probabilities
    if support is None:
        support = answers.predicted[:, None] == answers.classes
    elif support.ndim == 1:
        support = np.column_stack([-support, support])
    is_right = np.arange(len(y)) % 2 == 0
    chosen = answers[np.where(is_right, support.argmax(0)[column], support.argmin(0)[column])]
    wrong = answers.classes[(column + 1) % len(answers.classes)]
    predicted = np.where(is_right & (column >= 0), answers.classes[column], wrong)
    return Answers(predicted, answers.classes, chosen.decision, chosen.probabilities)
