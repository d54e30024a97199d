"""Angle expressions as text, with no more brackets than they need."""

from collections.abc import Callable

from qfs.circuits.angles import Angle, Call, Slot

_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(5)
_INFIX = {
    "add": (" + ", _SUM),
    "sub": (" - ", _SUM),
    "mul": ("*", _PRODUCT),
    "div": ("/", _PRODUCT),
    "pow": ("**", _POWER),
}


def spell(angle: Angle, slot: Callable[[Slot], str], number: Callable[[float], str]) -> str:
    """The angle in infix notation, given how to write a slot and a number that is not negative.

    >>> x = Slot(0)
    >>> spell(2 * (1 - x) ** 2, lambda slot: "x", "{:g}".format)
    '2*(1 - x)**2'
    """

    def written(part: Angle, at_least: int) -> str:
        if isinstance(part, Slot):
            text, binding = slot(part), _ATOM
        elif not isinstance(part, Call):
            assert isinstance(part, float | int)
            text = number(abs(part))
            binding = _PRODUCT if "/" in text else _ATOM
            if part < 0:
                text, binding = f"-{text}", min(binding, _SIGN)
        elif part.function in _INFIX:
            symbol, binding = _INFIX[part.function]
            left, right = part.arguments
            text = (
                written(left, _ATOM if binding == _POWER else binding)
                + symbol
                + written(right, _ATOM if binding == _POWER else binding + 1)
            )
        elif part.function == "neg":
            text, binding = f"-{written(part.arguments[0], _ATOM)}", _SIGN
        else:
            text, binding = f"{part.function}({written(part.arguments[0], _SUM)})", _ATOM
        return text if binding >= at_least else f"({text})"

    return written(angle, _SUM)
