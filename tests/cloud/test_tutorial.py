"""The tutorial's last step, which needs an account, runs on the stand-in."""

import pytest
from sklearn.base import clone

import qfs
from tests.manual import blocks
from tests.tutorial import PAGE, run_cell

pytestmark = pytest.mark.cloud


def test_the_run_fits_its_budget_and_is_paid_for_once(ibm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = [block for block in blocks(PAGE) if block.language == "python"]
    planning, paying = (cell.code for cell in cells if cell.not_run)
    names = {"clone": clone}
    for code in (cells[0].code, cells[1].code, planning):
        run_cell(code, names)
    plan = qfs.plan(*(names[name] for name in ("real", "X_train", "y_train", "X_test")))
    assert 2 * plan.seconds + 10 * plan.jobs <= names["real"].backend["budget"]["seconds"]
    assert not ibm.jobs

    # A ninth of the pairs is enough to follow the way to the machine.
    names |= {name: names[name][::3] for name in ("X_train", "y_train", "X_test", "y_test")}
    for _ in range(2):
        run_cell(paying, names)
        assert len(ibm.jobs) == 2
    assert qfs.load("wine.qfs", backend="native").score(names["X_test"], names["y_test"]) > 0.85
