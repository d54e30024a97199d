"""The feature map of Liu, Arunachalam and Temme 2021, and its tables of powers and logarithms."""

from functools import lru_cache
from math import isqrt, log2, pi
from typing import Self

import numpy as np
from pydantic import PositiveInt, model_validator

from qfs.circuits import Circuit, features, gate
from qfs.circuits.outcomes import bits_of
from qfs.circuits.preparation import multiplexed, multiplexer_rotations
from qfs.core.errors import InputError, TooLargeError
from qfs.feature_maps.base import FeatureMap, InputSpec

MAX_PRIME = 2**25
MAX_CIRCUIT_BITS = 8


class DiscreteLogFeatureMap(FeatureMap):
    """Sends an integer x to the equal superposition of x g**i mod p, for i below 2**k.

    This is the map of Liu, Arunachalam and Temme 2021. It takes one column, of whole numbers from
    1 to p - 1. In a config its type is ``discrete_log``.

    The fidelity is max(0, 1 - D / 2**k)**2, where D is the distance between the two logarithms
    around their circle. ``native`` computes that from a table of logarithms; the circuit, for p
    below 256, holds a table of products. Both solve the problem classically, so they illustrate
    the paper's separation and are no speed-up.

    Parameters
    ----------
    p : int
        A prime from 5 to 2**25.
    g : int
        A generator of the numbers from 1 to p - 1.
    k : int, default=None
        2**k is at most (p - 1) / 2. None makes it about p / 8. Learning needs some 5 p / 2**k rows.

    Examples
    --------
    >>> import qfs
    >>> qfs.FidelityKernel(qfs.DiscreteLogFeatureMap(23, 5, 2))([[1]], [[5], [2], [22]])
    array([[0.5625, 0.25  , 0.    ]])
    """

    p: int
    g: int
    k: PositiveInt | None = None

    @model_validator(mode="after")
    def _check_group(self) -> Self:
        check_generator(self.p, self.g)
        if self.index_bits > (most := (self.p - 1).bit_length() - 2):
            raise InputError(
                f"2**k must be at most (p - 1) / 2, or the states overlap at both ends. "
                f"With p={self.p}, use k={most} or less."
            )
        return self

    @property
    def index_bits(self) -> int:
        return self.k or max(1, round(log2(self.p / 8)))

    @property
    def value_bits(self) -> int:
        return self.p.bit_length()

    @property
    def input(self) -> InputSpec:
        return InputSpec(width=1, rescale=False)

    def n_qubits(self, n_features: int) -> int:
        return self.value_bits + self.index_bits

    def closed_form(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        table = logarithms(self.p, self.g)
        apart = np.abs(table[self._integers(X), None] - table[self._integers(Y)])
        overlap = 1 - np.minimum(apart, self.p - 1 - apart) / 2**self.index_bits
        return np.maximum(overlap, 0) ** 2

    def bits(self, X: np.ndarray) -> np.ndarray:
        """Give each row's binary digits, which are what the paper's classical learner sees.

        Parameters
        ----------
        X : ndarray of shape (n_samples, 1)
            Whole numbers from 1 to p - 1.

        Returns
        -------
        ndarray of shape (n_samples, p.bit_length())
            Zeros and ones, with the most significant first.
        """
        return bits_of(self._integers(X), self.value_bits).astype(float)

    def circuit(self, n_features: int) -> Circuit:
        """Spread the index i, write x g**i in the value qubits, then erase i given that value.

        The erasure is the step that needs Shor's algorithm at scale.
        """
        n, k = self.value_bits, self.index_bits
        if n > MAX_CIRCUIT_BITS:
            raise TooLargeError(
                f"The circuit of DiscreteLogFeatureMap is for p below {2**MAX_CIRCUIT_BITS}, not "
                f"{self.p}. Use a smaller p, or the closed form: FidelityKernel on the backend "
                "'native', with or without shots, but with no noise or mitigation."
            )
        value, index = range(n), range(n, n + k)
        slots = iter(features(n * 2**k + k * 2**n))
        ops = [gate("h", q) for q in index]
        for controls, targets in ((index, value), (value, index)):
            for target in targets:
                rotations = [next(slots) for _ in range(2 ** len(controls))]
                ops += multiplexed("ry", controls, target, rotations)
        return Circuit(n + k, ops)

    def slot_values(self, X: np.ndarray) -> np.ndarray:
        n, k = self.value_bits, self.index_bits
        products = self._integers(X)[:, None] * powers(self.p, self.g, 2**k) % self.p
        index_of = np.zeros((len(X), 2**n), dtype=int)
        np.put_along_axis(index_of, products, np.arange(2**k), axis=1)
        # RY(pi) turns |0> into |1> and RY(-pi) turns it back, both without a sign.
        turns = [pi * bits_of(products, n), -pi * bits_of(index_of, k)]
        return np.hstack(
            [multiplexer_rotations(turn.swapaxes(1, 2)).reshape(len(X), -1) for turn in turns]
        )

    def _integers(self, X: np.ndarray) -> np.ndarray:
        self.check_width(X.shape[1])
        x = X[:, 0]
        if len(wrong := x[(x < 1) | (x >= self.p) | (x != np.round(x))]):
            raise InputError(
                f"DiscreteLogFeatureMap takes whole numbers from 1 to {self.p - 1}, not "
                f"{wrong[0]:.10g}. Check p, and do not scale the column or set a bandwidth."
            )
        return x.astype(np.int64)


def _prime_factors(number: int) -> set[int]:
    factors = set()
    for divisor in range(2, isqrt(number) + 1):
        while number % divisor == 0:
            factors.add(divisor)
            number //= divisor
    return factors | ({number} - {1})


def check_generator(p: int, g: int) -> None:
    """Refuse all but a prime p and a g whose powers reach every number from 1 to p - 1."""
    if p > MAX_PRIME:
        raise TooLargeError(f"Logarithms come from a table, so p must be below {MAX_PRIME:,}.")
    if p < 5 or _prime_factors(p) != {p}:
        raise InputError(f"p must be a prime of at least 5, such as 8191, not {p}.")
    exponents = [(p - 1) // factor for factor in _prime_factors(p - 1)]

    def generates(base: int) -> bool:
        return 1 < base < p and all(pow(base, exponent, p) != 1 for exponent in exponents)

    if not generates(g):
        raise InputError(
            f"g={g} does not generate the numbers from 1 to {p - 1}. "
            f"The smallest g that does is {next(filter(generates, range(p)))}."
        )


def powers(p: int, g: int, count: int) -> np.ndarray:
    """The first ``count`` powers of g modulo p.

    >>> powers(7, 3, 6).tolist()
    [1, 3, 2, 6, 4, 5]
    """
    table = np.ones(1, dtype=np.int64)
    while len(table) < count:
        table = np.concatenate([table, table[: count - len(table)] * pow(g, len(table), p) % p])
    return table


@lru_cache(maxsize=2)
def logarithms(p: int, g: int) -> np.ndarray:
    """Entry x is the e with g**e = x modulo p. Entry 0 means nothing."""
    table = np.zeros(p, dtype=np.int32)
    table[powers(p, g, p - 1)] = np.arange(p - 1)
    table.flags.writeable = False
    return table
