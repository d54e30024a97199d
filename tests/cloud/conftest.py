from contextlib import contextmanager
from functools import cache

import pytest

from qfs.execution.remote import waiting
from tests.cloud.guard import loopback

loopback.install()

_MINUTE = 0.2  # IBM takes five jobs in one


@contextmanager
def _served(stand_in, home):
    with stand_in.running(home):
        yield stand_in
    assert not stand_in.violations


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(waiting, "FIRST_PAUSE", 0.005)
    monkeypatch.setattr(waiting, "LONGEST_PAUSE", 0.05)


@pytest.fixture
def ibm(tmp_path, monkeypatch, _own_journal_and_cache):
    from tests.cloud.standins.ibm import IBMStandIn

    store = "qiskit_ibm_runtime.accounts.management._DEFAULT_ACCOUNT_CONFIG_JSON_FILE"
    monkeypatch.setattr(store, str(tmp_path / "qiskit-ibm.json"))  # fixed at import, from HOME
    monkeypatch.setattr("qfs_qiskit.device.RATE_LIMIT", (5, _MINUTE))
    with _served(IBMStandIn(), tmp_path) as stand_in:
        stand_in.window = _MINUTE
        yield stand_in


@cache
def _shared_loader(_search_path):
    """Each AWS session would parse the same service descriptions again."""
    from botocore.loaders import Loader

    return Loader()


@pytest.fixture
def braket(tmp_path, monkeypatch, shared_data, _own_journal_and_cache):
    from tests.cloud.standins.braket import BraketStandIn

    monkeypatch.setattr("botocore.session.create_loader", _shared_loader)
    with _served(BraketStandIn(shared_data / "devices"), tmp_path) as stand_in:
        yield stand_in


@pytest.fixture(params=["ibm", "braket"])
def service(request):
    return request.getfixturevalue(request.param)
