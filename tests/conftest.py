import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

import qfs
from qfs.core import registry
from qfs.kernels import cache
from tests.cloud.guard import loopback

loopback.install()

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"

settings.register_profile(
    "qfs",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("qfs")


def pytest_collection_finish(session):
    # xdist's workers already fill the cores. A variable would reach the tests' subprocesses too.
    if hasattr(session.config, "workerinput"):
        threadpool_limits(1)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the reference data is not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := os.environ.get("CHROMIUM") or shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def plugin():
    """``plugin(qfs_backends=lambda: {...})`` registers hooks for the length of a test."""
    registered = []

    def register(**hooks):
        registered.append(
            type("Plugin", (), {k: staticmethod(qfs.hookimpl(v)) for k, v in hooks.items()})
        )
        registry.register(registered[-1])

    yield register
    for hooks in registered:
        registry.unregister(hooks)


@pytest.fixture
def ctrl_c():
    """SIGINT raises KeyboardInterrupt, which it does not in a job started in the background."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def batches(plugin):
    """Every batch that reaches a backend during the test."""
    seen = []
    plugin(qfs_observe_batch=lambda batch: seen.append(batch))
    return seen


@pytest.fixture(autouse=True)
def _own_journal_and_cache(tmp_path_factory, monkeypatch):
    """No test sees another's jobs, spending or remembered matrices, or the developer's."""
    monkeypatch.setenv("QFS_JOURNAL", str(tmp_path_factory.mktemp("journal") / "journal.sqlite"))
    cache.clear()
