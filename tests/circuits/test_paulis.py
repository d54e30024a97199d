import numpy as np
import pytest

from qfs import InputError
from qfs.circuits.paulis import pauli_strings, shared_bases


def test_the_named_sets_are_in_the_stated_order():
    assert pauli_strings("local", 2) == ("XI", "YI", "ZI", "IX", "IY", "IZ")
    assert pauli_strings("z", 2, n_ancillas=1) == ("ZII", "IZI")
    pairs = pauli_strings("pairs", 3)
    assert pairs[:9] == pauli_strings("local", 3)
    assert pairs[9:12] == ("XXI", "XYI", "XZI") and pairs[-1] == "IZZ" and len(pairs) == 27
    assert pauli_strings("ZZ", 2) == ("ZZ",)


@pytest.mark.parametrize(("name", "settings"), [("z", 1), ("local", 3), ("pairs", 9)])
@pytest.mark.parametrize("n_qubits", [2, 3, 7, 30])
@pytest.mark.parametrize("seed", [None, 0, 1])
def test_commuting_strings_share_the_fewest_bases_in_any_order(name, settings, n_qubits, seed):
    paulis = list(pauli_strings(name, n_qubits))
    if seed is not None:
        np.random.default_rng(seed).shuffle(paulis)
    groups = shared_bases(paulis)
    assert len(groups) == settings
    assert sorted(k for _, members in groups for k in members) == list(range(len(paulis)))
    for basis, members in groups:
        assert all(p == "I" or basis[q] == p for k in members for q, p in enumerate(paulis[k]))


@pytest.mark.parametrize(
    ("observables", "message"),
    [
        ("pair", "Expected 'local', 'pairs', 'z'.*not 'pair'"),
        ([], r"not \[\]"),
        (["ZAZ"], "not 'ZAZ'"),
        ([3], "not 3"),
        (["ZZ", "ZZZ"], "2 to 3 letters"),
        (["ZZZ", "ZZZ"], "ZZZ is listed twice"),
        (["ZZ"], "2 letters, but the feature map has 3 qubits"),
    ],
)
def test_wrong_observables_are_explained(observables, message):
    with pytest.raises(InputError, match=message):
        pauli_strings(observables, 3)
