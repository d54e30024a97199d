import pytest

from qfs.execution.remote import waiting
from qfs.testing import job_checks


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(waiting, "FIRST_PAUSE", 0.001)
    monkeypatch.setattr(job_checks, "SECONDS_TO_SETTLE", 0.1)
