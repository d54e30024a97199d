"""The quantum recommendation algorithm, as a circuit on any backend."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from sklearn.base import clone

from qfs.backends.foreign import SharesDevice
from qfs.circuits import Batch
from qfs.circuits.preparation import preparation_rotations
from qfs.core.docstrings import documented
from qfs.core.errors import InputError, TooLargeError
from qfs.estimators.base import BackendSetting, RandomState
from qfs.estimators.workload import Plannable, Workload
from qfs.execution import Executor, Phase, Usage, settings_of
from qfs.recommend.base import MAX_TRIES
from qfs.recommend.emulation import PhaseBits, PhaseRecommender
from qfs.recommend.references import SVDRecommender
from qfs.recommend.walk import Registers, projection_circuit

MAX_GATES = 300_000
MAX_REPEATED_SHOTS = 10**7


@dataclass(eq=False)
class _Answers(Workload):
    """The model is fitted already: circuits run only once a user is asked about."""

    model: "QuantumRecommender"
    executor: Executor
    batch: Batch

    def phases(self) -> Iterator[Phase]:
        yield Phase("recommend", [[self.batch]])

    def run(self) -> None:
        return


@documented(SVDRecommender, Executor)
class QuantumRecommender(SharesDevice, PhaseRecommender, Plannable):
    """Kerenidis and Prakash's algorithm: phase estimation of a walk projects the user's row.

    An answer for a user runs one circuit, which ``sample`` may repeat until enough shots are kept.
    The matrix is loaded by gates, so the circuit has about ``8 * users * items * 2**phase_bits``
    of them. That suits simulators up to about 16 by 16; see :class:`EmulatedRecommender` for more.

    Parameters
    ----------
    phase_bits : int or "auto", default="auto"
        Singular values are resolved to about pi / 2**phase_bits of the matrix's norm. "auto" takes
        the fewest, from 3 to 6, that come within 1% of the exact projection.

    Attributes
    ----------
    circuit_ : Circuit
        The same for every user, whose row is its features.
    usage_ : Usage
        What has run on the backend since ``fit``.

    Examples
    --------
    >>> import qfs
    >>> qfs.recommend.QuantumRecommender(rank=1).fit([[1, 1, 0], [1, 1, 1], [0, 1, 0]]).recommend(2)
    [0, 2]
    """

    method, label = "quantum", "quantum circuit"

    def __init__(
        self,
        threshold: PositiveFloat | None = None,
        phase_bits: PhaseBits = "auto",
        backend: BackendSetting = None,
        *,
        rank: PositiveInt | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.threshold, self.phase_bits, self.backend = threshold, phase_bits, backend
        self.rank, self.random_state = rank, random_state

    @documented(PhaseRecommender.fit)
    def fit(self, matrix: Any) -> "QuantumRecommender":
        """Take in the ratings, and build the circuit. Nothing runs until a user is asked about."""
        self.usage_ = Usage()
        return super().fit(matrix)

    def workload(
        self,
        X: Any,
        y: Any = None,
        X_test: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
    ) -> Workload:
        """What ``qfs.plan`` prices: answers for the users ``X_test``, or else for one user."""
        model = clone(self).fit(X)
        if X_test is None:
            rows = model.store_.sample_rows(1, np.random.default_rng(0))
        else:
            rows = np.array([model._row(user) for user in X_test], dtype=int)
        return _Answers(model, model._executor(), model._batch(rows))

    def _seed(self) -> int:
        seed = settings_of(self.backend).seed
        return seed if self.random_state is None and seed is not None else super()._seed()

    def _phase_choices(self) -> Sequence[int]:
        shape, bits = self.store_.shape, self.settings_.phase_bits
        choices = range(3, 7) if bits == "auto" else [bits]
        smallest = Registers.of(shape, choices[0])
        if smallest.gates > MAX_GATES:
            raise TooLargeError(
                f"For {shape[0]:,} users, {shape[1]:,} items and {choices[0]} phase bits the "
                f"circuit has {smallest.n_qubits} qubits and {smallest.gates:,} gates; the limit "
                f"is {MAX_GATES:,} gates. Use fewer, or ask for the classical emulation: "
                "EmulatedRecommender, or --method emulation."
            )
        return [bits for bits in choices if Registers.of(shape, bits).gates <= MAX_GATES]

    def _prepare(self) -> None:
        super()._prepare()
        matrix = self.store_.to_matrix().toarray()
        self.circuit_ = projection_circuit(matrix, self._flagged)
        self._rotations = preparation_rotations(self.registers_.padded(matrix))

    def _executor(self) -> Executor:
        executor = Executor(self.backend, usage=self.usage_)
        if executor.capabilities.journaled and self.random_state is None:
            return executor  # A seed drawn anew would pay for a job again.
        return Executor(executor, self.seed_, self.usage_)

    def _batch(self, rows: np.ndarray, shots: int | None = None, seed: int | None = None) -> Batch:
        wanted = self.registers_.kept_outcomes(len(self.store_.items))
        return Batch(self.circuit_, self._rotations[rows], wanted, shots, seed)

    def _measure(self, executor: Executor, rows: np.ndarray, **run: int) -> np.ndarray:
        (result,) = executor.run([self._batch(rows, **run)])
        self._note(*result.notes)
        if executor.capabilities.noisy:
            ideal = sum(row.sum() for row in super()._probabilities(rows))
            if result.values.sum() < ideal / 2:
                self._note(
                    f"Noise leaves {result.values.sum() / ideal:.1%} of the shots that the ideal "
                    "circuit keeps, so this answer may be mostly noise."
                )
        return result.values

    def _probabilities(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        return iter(self._measure(self._executor(), rows))

    def _sample(self, row: int, n: int) -> np.ndarray:
        """Kept shots themselves. Exact or mitigated probabilities are drawn from instead."""
        executor = self._executor()
        if executor.shots is None or executor.settings.mitigation:
            return super()._sample(row, n)
        may_repeat = not executor.capabilities.journaled
        counts, spent, shots = np.zeros(len(self.store_.items), dtype=int), 0, executor.shots
        while (kept := counts.sum()) < n:
            cap = min(MAX_TRIES * (kept + 10), MAX_REPEATED_SHOTS) if may_repeat else 0
            if spent and spent >= cap:
                raise InputError(
                    f"Only {kept:,} of {spent:,} shots were kept, and {n:,} samples were asked "
                    "for. Ask for fewer, or set more shots."
                )
            run = {"shots": shots, "seed": int(self._stream.integers(2**62))} if may_repeat else {}
            (shares,) = self._measure(executor, np.array([row]), **run)
            counts += np.rint(shares * shots).astype(int)
            spent += shots
            shots = spent
        chosen = self._stream.multivariate_hypergeometric(counts, n)
        return self._stream.permutation(np.repeat(np.arange(len(counts)), chosen))

    def _nothing_for(self, row: int) -> InputError:
        if self._executor().is_exact:
            return super()._nothing_for(row)
        return InputError(
            f"Fewer than 1 in {MAX_TRIES:,} shots for user {self.store_.users[row]!r} were kept. "
            "Use more shots, less noise, fewer phase bits or a higher rank."
        )
