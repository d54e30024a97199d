import pytest

from qfs import InputError
from qfs.circuits import Circuit, features, gate
from qfs.circuits.importing.parameters import NamedCircuit


def named(names):
    slots = features(len(names.split()))
    return NamedCircuit(Circuit(1, [gate("rx", 0, x) for x in slots]), tuple(names.split()))


@pytest.mark.parametrize(
    ("names", "roles", "columns", "trainable"),
    [
        ("x10 x9 x11", {}, "x9 x10 x11", ""),
        ("_x_1_ _x_0_", {}, "_x_0_ _x_1_", ""),
        ("a[1] z[0] a[0]", {"features": "z"}, "z[0]", "a[0] a[1]"),
        ("a[1] z[0] a[0]", {"weights": "z"}, "a[0] a[1]", "z[0]"),
        ("age height", {"features": ["height", "age"]}, "height age", ""),
        ("x0 x2", {"features": ["x2", "x0"]}, "x2 x0", ""),
    ],
)
def test_roles(names, roles, columns, trainable):
    found = named(names).assign(**roles)
    assert (list(found.features), list(found.weights)) == (columns.split(), trainable.split())
    order = [*found.features, *found.weights]
    assert [found.circuit.column(op.angles[0]) for op in found.circuit.ops] == [
        order.index(name) for name in names.split()
    ]


def test_starting_values_follow_their_names():
    found = named("a b0 b1 x").assign(weights={"b": [1, 2], "a": 3})
    assert dict(zip(found.weights, found.values, strict=True)) == {"b0": 1, "b1": 2, "a": 3}


@pytest.mark.parametrize(
    ("names", "roles", "cause"),
    [
        ("a z", {}, "not clear which take the columns"),
        ("x0 θ0", {}, r"features=\['x'\]"),
        ("x0 x2", {}, "gaps or repeats"),
        ("a z", {"features": "y"}, "no parameter 'y'"),
        ("a z", {"features": {"a", "z"}}, "set has no order"),
        ("a z", {"features": "a", "weights": ["a", "z"]}, "more than once"),
        ("a b z", {"features": "a", "weights": "b"}, "uses z"),
        ("a z", {"features": "a", "weights": [1, 2]}, "2 starting value"),
        ("x0 x1", {"features": 3}, "has 2"),
    ],
)
def test_nothing_is_guessed(names, roles, cause):
    with pytest.raises(InputError, match=cause):
        named(names).assign(**roles)
