"""What version 0.1.0 paid for is found again, however circuits are compiled today."""

import json
import zipfile

import numpy as np
import pytest

from qfs.execution.journal import Journal
from tests.cloud import released

pytestmark = pytest.mark.cloud


@pytest.fixture
def values():
    with zipfile.ZipFile(released.ARCHIVE) as archive:
        Journal().path.write_bytes(archive.read("journal.sqlite"))
        return json.loads(archive.read("values.json"))


@pytest.mark.parametrize("name", [name for name in released.EXPERIMENTS if name != "unfinished"])
def test_finished_work_gives_the_same_values_and_sends_nothing(braket, values, name):
    gram = released.measure(name, braket)
    assert not braket.jobs
    np.testing.assert_allclose(gram.values, values[name], atol=1e-12)


@pytest.mark.parametrize("name", released.ON_IBM)
def test_so_does_work_that_qiskit_placed(ibm, values, name):
    gram = released.measure(name, ibm)
    assert not ibm.jobs
    np.testing.assert_allclose(gram.values, values[name], atol=1e-12)


def test_unfinished_work_goes_on_with_the_gates_and_qubits_that_it_began_with(braket, values):
    gram = released.measure("unfinished", braket)
    (job,) = braket.jobs.values()
    ((gates, _, _),) = job.programs
    assert sum(len(on) == 2 for _, on in gates) == 12  # a new placement would have 6
    assert np.abs(gram.values - released.FIDELITY(released.ROWS)).max() < 0.06
