"""Powers and logarithms modulo a prime, by table."""

from functools import lru_cache
from math import isqrt

import numpy as np

from qfs.core.errors import InputError, TooLargeError

MAX_PRIME = 2**25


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
    """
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
