"""Work that has been rewritten into other batches, with the way back to its result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

from qfs.circuits.batch import AnyBatch, Result


@dataclass(frozen=True)
class Expansion:
    """``combine`` turns the results of ``batches``, in order, into the result that was wanted."""

    batches: Sequence[AnyBatch]
    combine: Callable[[Sequence[Result]], Result]

    @classmethod
    def of(cls, batch: AnyBatch) -> "Expansion":
        return cls([batch], lambda results: results[0])

    def then(self, expand: Callable[[AnyBatch], "Expansion"]) -> "Expansion":
        """With each batch expanded in its turn."""
        inner = [expand(batch) for batch in self.batches]
        return Expansion(batches_of(inner), lambda results: self.combine(combined(inner, results)))


def batches_of(expansions: Sequence[Expansion]) -> list[AnyBatch]:
    return [batch for expansion in expansions for batch in expansion.batches]


def combined(expansions: Sequence[Expansion], results: Sequence[Result]) -> list[Result]:
    """One result for each expansion, from the results of :func:`batches_of` them."""
    remaining = iter(results)
    return [part.combine(list(islice(remaining, len(part.batches)))) for part in expansions]
