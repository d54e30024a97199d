"""What the quantum circuit would measure, worked out classically."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from qfs.core.docstrings import documented
from qfs.core.errors import InputError
from qfs.estimators.base import RandomState
from qfs.recommend.base import MAX_TRIES, Recommender, Scores
from qfs.recommend.references import SVDRecommender
from qfs.recommend.spectrum import Spectrum, n_kept, wanted_rank
from qfs.recommend.walk import Registers, flagged_phases, pass_rates

PhaseBits = Annotated[int, Field(ge=1, le=16)] | Literal["auto"]

_SHARP, _BLURRED = 0.01, 0.05  # errors of the projection
_ROUNDING = 1e-20


class PhaseRecommender(Recommender):
    """What the circuit and its emulation share. Both keep a shot by the same rule.

    Attributes
    ----------
    threshold_ : float
        As stated, or for a rank halfway to the next singular value. Those are found classically.
    phase_bits_ : int
        As stated or chosen.
    projection_error_ : float
        The relative Frobenius distance from the exact projection that the phase bits leave.
    registers_ : Registers
        The circuit's ``n_qubits``, ``gates`` and ``two_qubit_gates``.
    """

    @documented(Recommender.sample)
    def probabilities(self, user: Any) -> np.ndarray:
        """Find how likely a shot is to be kept and to yield each item.

        Returns
        -------
        ndarray of shape (n_items,)
            The probability for each column. Their sum is the share of the shots that are kept.
        """
        return next(self._probabilities(np.array([self._row(user)])))

    @documented(Recommender.sample)
    def distribution(self, user: Any) -> np.ndarray:
        """Find the distribution of the items among the shots that are kept.

        Returns
        -------
        ndarray of shape (n_items,)
            The probability for each column. They sum to 1.
        """
        probabilities = self.probabilities(user)
        if not len(_found(probabilities)[0]):
            raise self._nothing_for(self._row(user))
        return probabilities / probabilities.sum()

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "phase_bits": self.registers_.phase_bits,
            "qubits": self.registers_.n_qubits,
            "two_qubit_gates": self.registers_.two_qubit_gates,
        }

    def _probabilities(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        projections = self._spectrum.filtered(rows, self._rates)
        for norm, projected in zip(self.store_.row_norms(rows), projections, strict=True):
            yield (projected / norm) ** 2

    def _phase_choices(self) -> Sequence[int]:
        return range(3, 9) if self.settings_.phase_bits == "auto" else [self.settings_.phase_bits]

    def _prepare(self) -> None:
        store, threshold, choices = self.store_, self.settings_.threshold, self._phase_choices()
        rank = wanted_rank(threshold, self.settings_.rank, store.shape)
        matrix = store.to_matrix()
        self._has_dislikes = bool((matrix.data < 0).any())
        self._spectrum = Spectrum(matrix)
        values = self._spectrum.values
        self.rank_ = kept = n_kept(values, threshold, rank)
        self.threshold_ = threshold or float(values[kept - 1 : kept + 1].sum() / 2)
        exact = np.arange(len(values)) < kept
        for self.phase_bits_ in choices:
            self._flagged = flagged_phases(min(self.threshold_ / store.norm, 1), self.phase_bits_)
            self._rates = pass_rates(values / store.norm, self._flagged)
            error = np.linalg.norm(values * (self._rates - exact)) / np.linalg.norm(values[:kept])
            if error <= _SHARP:
                break
        self.projection_error_ = float(error)
        self.registers_ = Registers.of(store.shape, self.phase_bits_)
        if error > _BLURRED:
            self._note(
                f"{self.phase_bits_} phase bits blur the cut between singular values: the "
                f"projected matrix is {error:.0%} away from the exact one."
            )

    def _scores(self, rows: np.ndarray, n: int) -> Iterator[Scores]:
        if self._has_dislikes:
            raise InputError(
                "Some ratings are negative, and a measurement cannot tell a strong dislike from a "
                "strong liking. Shift the ratings above 0, or use the inspired method."
            )
        return map(_found, self._probabilities(rows))

    def _sample(self, row: int, n: int) -> np.ndarray:
        (probabilities,) = self._probabilities(np.array([row]))
        return self._draw(row, *_found(probabilities), n)


def _found(probabilities: np.ndarray) -> Scores:
    """The columns that turn up: none, if a kept shot takes more tries than are allowed."""
    columns = np.flatnonzero((probabilities > _ROUNDING) & (probabilities.sum() >= 1 / MAX_TRIES))
    return columns, probabilities[columns]


@documented(SVDRecommender)
class EmulatedRecommender(PhaseRecommender):
    """The exact statistics of :class:`QuantumRecommender`'s ideal circuit, from a full SVD.

    No circuit runs, and it is no faster than truncated SVD. It shows what the algorithm would
    answer, and what it would need, at sizes that no simulator reaches.

    Parameters
    ----------
    phase_bits : int or "auto", default="auto"
        Singular values are resolved to about pi / 2**phase_bits of the matrix's norm. "auto" takes
        the fewest, from 3 to 8, that come within 1% of the exact projection.

    Examples
    --------
    >>> import qfs
    >>> model = qfs.recommend.EmulatedRecommender(rank=1).fit([[1, 1, 0], [1, 1, 1], [0, 1, 0]])
    >>> model.recommend(2)
    [0, 2]
    """

    method, label = "emulation", "classical emulation of the quantum circuit"

    def __init__(
        self,
        threshold: PositiveFloat | None = None,
        phase_bits: PhaseBits = "auto",
        *,
        rank: PositiveInt | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.threshold, self.phase_bits = threshold, phase_bits
        self.rank, self.random_state = rank, random_state
