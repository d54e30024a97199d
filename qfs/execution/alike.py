"""Long lists of chunks or jobs, which a plan can price without making them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")


class Alike(Sequence[T]):
    """Groups of items that differ only in their rows, each made from its number when first read.

    A device that takes one circuit in a job gets a job for each pair of rows, and so millions.
    """

    def __init__(self, groups: Iterable[tuple[Callable[[Any], T], Sequence[Any]]]) -> None:
        self._groups = [(make, numbers) for make, numbers in groups if len(numbers)]

    @staticmethod
    def joined(parts: Iterable[Sequence[T]]) -> "Alike[T]":
        """The items of a plain sequence each count as a group."""
        groups = []
        for part in parts:
            if isinstance(part, Alike):
                groups += part._groups
            else:
                groups += [(part.__getitem__, [k]) for k in range(len(part))]
        return Alike(groups)

    def map(self, change: Callable[[T], U]) -> "Alike[U]":
        def after(make: Callable[[Any], T]) -> Callable[[Any], U]:
            return lambda number: change(make(number))

        return Alike((after(make), numbers) for make, numbers in self._groups)

    @cached_property
    def _items(self) -> tuple[T, ...]:
        return tuple(make(number) for make, numbers in self._groups for number in numbers)

    def __len__(self) -> int:
        return sum(len(numbers) for _, numbers in self._groups)

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]

    def __iter__(self) -> Iterator[T]:
        return iter(self._items)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._items,)


def examples(items: Sequence[T]) -> Iterator[tuple[T, int]]:
    """The first item of each group, and how many it stands for."""
    return ((make(numbers[0]), len(numbers)) for make, numbers in Alike.joined([items])._groups)
