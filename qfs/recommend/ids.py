"""The names of a matrix's rows or columns."""

from collections.abc import Hashable, Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from qfs.core.errors import InputError, TooLargeError

MAX_IDS = 2**31 - 1


class Ids:
    """The users or the items. Without ``names`` they are the numbers from 0 to ``count - 1``."""

    def __init__(self, kind: str, count: int, names: Iterable[Any] | None = None) -> None:
        if count > MAX_IDS:
            raise TooLargeError(f"There are over {MAX_IDS:,} {kind}s. Leave out the unused ones.")
        self.kind, self._count = kind, int(count)
        self.names = None if names is None else list(names)
        self._positions = {name: position for position, name in enumerate(self.names or ())}

    @classmethod
    def of(cls, kind: str, column: Any) -> tuple["Ids", np.ndarray]:
        """The distinct ids of a column in ascending order, and the position of each entry."""
        positions, names = pd.factorize(pd.Series(column), sort=True)
        if (positions < 0).any():
            raise InputError(f"Rating {positions.argmin()} has no {kind}. Fill it in or remove it.")
        return cls(kind, len(names), map(_plain, names.tolist())), positions

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, position: int) -> Any:
        if not 0 <= position < self._count:
            raise IndexError(position)
        return int(position) if self.names is None else self.names[position]

    def find(self, name: Any) -> int | None:
        if self.names is not None:
            return self._positions.get(name) if isinstance(name, Hashable) else None
        name = _plain(name)
        return int(name) if isinstance(name, Integral) and 0 <= int(name) < self._count else None

    def position(self, name: Any) -> int:
        if (position := self.find(name)) is None:
            raise InputError(
                f"Unknown {self.kind} {name!r}. The {len(self):,} known ones run from {self[0]!r} "
                f"to {self[len(self) - 1]!r}. Choose one of them, or add a rating first."
            )
        return position

    def check_new(self, name: Any) -> None:
        name = _plain(name)
        if self.names is None and not (isinstance(name, Integral) and int(name) == self._count):
            raise InputError(
                f"The {self.kind}s of a matrix are numbered, and the next is {self._count}, not "
                f"{name!r}. For other ids, start from TreeStore.from_ratings."
            )
        if not isinstance(name, Integral | str):
            raise InputError(f"A new {self.kind}'s id is {name!r}. Use an integer or text.")
        is_digits = isinstance(name, str) and name.isdecimal() and len(name) < 20
        if (twin := int(name) if is_digits else str(name)) in self._positions:
            raise InputError(f"There is a {self.kind} {twin!r}, but no {name!r}. Use the first.")

    def add(self, name: Any) -> int:
        if self.names is not None:
            self.names.append(name if isinstance(name, str) else int(name))
            self._positions[name] = self._count
        self._count += 1
        return self._count - 1


def _plain(name: Any) -> Any:
    """pandas makes floats of whole ids that share a row or an array with ratings."""
    return int(name) if isinstance(name, float | np.floating) and name.is_integer() else name
