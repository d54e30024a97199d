"""The suite passes the sound backends, and names the fault in each that is broken on purpose."""

import pytest

from qfs.testing import CHECKS, check_backend, examine
from tests.testing.planted.simulators import Noisy
from tests.testing.planting import every_bug
from tests.testing.sound import Machine, Simulator, settings

BUGS = every_bug()


def test_the_sound_backends_pass_and_between_them_meet_every_check():
    class Idempotent(Machine):
        idempotent = True

        def submit_together(self, batches, tag, time_limit):
            return min(self.find(tag) or [super().submit_together(batches, tag, time_limit)])

    reports = [check_backend(settings(cls())) for cls in (Simulator, Noisy, Machine)]
    reports += [check_backend(settings(Idempotent()), "duplicates")]
    reports += [check_backend("native", "gradients")]
    findings = [found for report in reports for found in report.findings]
    assert {found.check for found in findings if found.status == "passed"} == set(CHECKS)


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.__name__)
def test_a_planted_bug_is_caught(bug):
    check, saying = BUGS[bug]
    failures = examine(settings(bug()), check).failures
    assert failures and saying in (failures[check] if check else " ".join(failures.values()))
