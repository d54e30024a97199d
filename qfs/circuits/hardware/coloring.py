"""Edge coloring: shares groups of qubits among rounds, so that none is in a round twice."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, product

Group = tuple[int, ...]


def colors(groups: Sequence[Group]) -> list[int]:
    """A round for each of these distinct groups.

    The rounds are the fewest possible for the pairs of a bipartite graph, such as a line, a grid
    or a heavy-hex lattice, and for all pairs of some qubits.
    """
    qubits = {q: k for k, q in enumerate(sorted({q for group in groups for q in group}))}
    n = len(qubits)
    if len(groups) == n * (n - 1) // 2 and all(len(group) == 2 for group in groups):
        return [_round_robin(qubits[a], qubits[b], n) for a, b in groups]
    coloring = _Coloring()
    for group in sorted(groups, key=len):
        coloring.add(group)
    return [coloring.of[group] for group in groups]


def _round_robin(a: int, b: int, n: int) -> int:
    """A tournament of an odd number of players. One more meets whoever would sit out."""
    rounds = n - 1 + n % 2
    return (2 * min(a, b) if rounds in (a, b) else a + b) % rounds


class _Coloring:
    """Opens a new color only if no exchange of two colors along a path frees one (Kőnig)."""

    def __init__(self) -> None:
        self.of: dict[Group, int] = {}
        self.at: defaultdict[int, dict[int, Group]] = defaultdict(dict)
        self.n_colors = 0

    def add(self, group: Group) -> None:
        if len(group) == 2 and self._first_free(group) == self.n_colors:
            self._make_room(*group)
        self._paint(group, self._first_free(group))

    def _first_free(self, group: Group) -> int:
        return next(color for color in count() if all(color not in self.at[q] for q in group))

    def _paint(self, group: Group, color: int) -> None:
        self.of[group], self.n_colors = color, max(self.n_colors, color + 1)
        for q in group:
            self.at[q][color] = group

    def _make_room(self, a: int, b: int) -> None:
        free = (
            [color for color in range(self.n_colors) if color not in self.at[q]] for q in (a, b)
        )
        for wanted, spare in product(*free):
            path = list(self._path(b, wanted, spare))
            if a not in path[-1]:
                for pair in path:
                    for q in pair:
                        del self.at[q][self.of[pair]]
                for pair in path:
                    self._paint(pair, wanted + spare - self.of[pair])
                return

    def _path(self, qubit: int, color: int, other: int) -> Iterator[Group]:
        while pair := self.at[qubit].get(color):
            yield pair
            qubit, color, other = sum(pair) - qubit, other, color
