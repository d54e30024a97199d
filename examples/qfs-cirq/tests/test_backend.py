import pytest

import qfs.testing


@pytest.mark.parametrize("check", qfs.testing.CHECKS)
def test_conformance(check):
    qfs.testing.check_backend("cirq", only=check)
