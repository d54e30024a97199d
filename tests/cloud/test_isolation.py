import json

import pytest

from tests.fresh_process import run_python

pytestmark = pytest.mark.cloud


def test_a_vendors_client_leaves_the_program_as_it_was(service):
    printed = run_python("-m", "tests.plugins.users_program", json.dumps(service.backend()))
    assert json.loads(printed)["changed"] == {}
    assert len(service.jobs) == 1
