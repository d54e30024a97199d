import pytest

from qfs.testing import check_backend

pytestmark = pytest.mark.cloud


def test_the_vendors_plugins_keep_the_contract_of_jobs_and_compiling(service):
    checks = ["description", "compiling", "price", "bill", "find", "duplicates", "cancel"]
    report = check_backend(service.backend(), checks)
    assert [found.status for found in report.findings] == ["passed"] * len(checks), report
