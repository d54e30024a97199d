"""Light cones: the gates that can change what is measured on some qubits."""

from collections.abc import Iterable, Sequence

from qfs.native.fusion import Block, Fused, Phases


def light_cone(
    fused: Sequence[Fused], measured: Iterable[int], flipped: Iterable[int] = ()
) -> tuple[list[Fused], list[int]]:
    """The gates and qubits in the cone of an observable that is diagonal but on ``flipped``.

    Going back in time, the observable spreads to the qubits of each gate that it does not commute
    with. A phase spreads it only as Z, with which all other phases commute.
    """
    reached, flipped = set(measured), set(flipped)
    kept: list[Fused] = []
    for item in reversed(fused):
        if isinstance(item, Block):
            if not reached.isdisjoint(item.qubits):
                kept.append(item)
                reached.update(item.qubits)
                flipped.update(item.qubits)
        elif terms := {k: s for k, s in item.terms.items() if not flipped.isdisjoint(k[0])}:
            kept.append(Phases(terms))
            reached.update(kept[-1].qubits)
    return kept[::-1], sorted(reached)
