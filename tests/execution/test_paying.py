"""Nothing is paid for twice, unasked or off the books."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_iris
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV

import qfs
from qfs.backends import DescribedBackend, JobFailed, Rejected
from qfs.native.reference import ReferenceBackend
from tests.execution.devices import Queue, charged, entries, on

KERNEL = qfs.FidelityKernel("angle")
ROWS = np.random.default_rng(5).uniform(0, 1.5, (12, 2))
Y = np.arange(12) % 2


@pytest.mark.parametrize(
    "bill, kept",
    [
        (qfs.Price(seconds=0, usd=5), (0, 5)),
        (qfs.Price(seconds=3, usd=0), (3, 0)),
        (qfs.Price(), (1, 2)),
        (qfs.Price(usd=0), (1, 0)),
        (qfs.Price(seconds=0), (0, 2)),
        (qfs.Price(seconds=0, usd=0), (None, None)),
    ],
)
def test_a_failed_job_is_refunded_only_if_it_was_billed_nothing(bill, kept):
    class Failing(Queue):
        def price(self, circuits, shots):
            return qfs.Price(seconds=1, usd=2)

        def fetch(self, handle):
            raise JobFailed("the fridge is warm")

        def bill(self, handle):
            return bill

    with pytest.raises(qfs.BackendError, match="fridge"):
        KERNEL(ROWS, backend=on(Failing()))
    assert (charged("failing")["seconds"], charged("failing")["usd"]) == kept


def test_the_timeout_ends_a_submit_that_hangs_and_the_job_is_still_recorded():
    class Slow(Queue):
        def submit(self, batch, tag):
            released.wait(30)
            return super().submit(batch, tag)

    released, device, started = threading.Event(), Slow(), time.monotonic()
    with pytest.raises(qfs.BackendError, match=r"timeout of 0.3 s"):
        KERNEL(ROWS, backend=on(device, timeout=0.3))
    assert time.monotonic() - started < 20 and [job.state for job in entries()] == ["sending"]
    released.set()
    KERNEL(ROWS, backend=on(device))
    assert len(device.jobs) == 1


def test_the_timeout_ends_the_wait_for_an_earlier_jobs_bill():
    class Slow(Queue):
        def bill(self, handle):
            if handle == stuck:
                released.wait(30)

    released, stuck, device = threading.Event(), None, Slow()
    KERNEL(ROWS, backend=on(device))
    (stuck,), started = device.jobs, time.monotonic()
    with pytest.raises(qfs.BackendError, match=r"timeout of 0.2 s"):
        KERNEL(ROWS + 1, backend=on(device, timeout=0.2))
    assert time.monotonic() - started < 20 and len(device.jobs) == 1
    released.set()


@pytest.mark.parametrize("remote", [True, False])
def test_there_is_one_way_to_be_remote(remote):
    class Homemade(ReferenceBackend):
        capabilities = qfs.Capabilities(remote=remote, paid=True)

        def submit(self, batch, tag):
            raise AssertionError

    with pytest.raises(qfs.PluginError, match="Derive its class from qfs.RemoteBackend"):
        KERNEL(ROWS, backend=on(Homemade()))


def test_a_backend_with_closed_forms_keeps_its_options_to_itself(plugin):
    class Formulas(ReferenceBackend):
        class Options(ReferenceBackend.Options):
            digits: int = 3

        capabilities = replace(ReferenceBackend.capabilities, closed_forms=True)

    plugin(qfs_backends=lambda: {"formulas": Formulas})
    model = qfs.QSVC(backend={"name": "formulas", "options": {"digits": 5}}).fit(ROWS, Y)
    assert model.bandwidth_scores_ == qfs.QSVC().fit(ROWS, Y).bandwidth_scores_


def test_a_device_that_is_known_to_cost_is_not_contacted_without_a_budget_nor_for_ever(plugin):
    class Silent(qfs.Provider):
        seconds_to_open = 0.05

        @classmethod
        def is_paid(cls, device):
            return True

        @classmethod
        def create(cls, device, noise, options):
            contacted.append(device)
            released.wait(30)
            return Queue()

    contacted, released = [], threading.Event()
    plugin(qfs_backends=lambda: {"silent": Silent})
    with pytest.raises(qfs.BudgetError, match="has no budget"):
        qfs.QSVC(backend="silent:one").fit(ROWS, Y)
    assert not contacted
    with pytest.raises(qfs.BackendError, match=r"did not answer in 0.05 seconds"):
        qfs.plan(qfs.QSVC(backend="silent:one"), ROWS, Y)
    released.set()


@pytest.mark.parametrize("kind", [Rejected, OSError])
@pytest.mark.parametrize(
    "method, use",
    [
        ("description", lambda: KERNEL(ROWS, backend=on("echo"))),
        ("description", lambda: KERNEL(ROWS, backend={"noise": "echo"})),
        ("description", lambda: qfs.Device.of("echo")),
        ("availability", lambda: qfs.plan(qfs.QSVC(KERNEL, backend="echo"), ROWS, Y)),
    ],
)
def test_a_token_that_the_service_echoes_before_any_job_is_blanked(plugin, kind, method, use):
    def refuse(self):
        raise kind("401 for hunter2")

    class Echo(DescribedBackend, Queue):
        description = qfs.Device(name="echo", qubits=2, couplers="all", gates=["rx", "rz", "cz"])

        def secrets(self):
            return ["hunter2"]

    setattr(Echo, method, property(refuse) if method == "description" else refuse)
    plugin(qfs_backends=lambda: {"echo": Echo})
    with pytest.raises(qfs.BackendError, match=r"401 for \*\*\*"):
        use()


def test_a_description_that_never_comes_is_not_waited_for_for_ever(plugin):
    class Silent(DescribedBackend, Queue):
        seconds_to_open = 0.05
        is_paid = classmethod(lambda cls, device: True)
        description = property(lambda self: released.wait(30))

    released = threading.Event()
    plugin(qfs_backends=lambda: {"silent": Silent})
    with pytest.raises(qfs.BackendError, match=r"did not answer in 0.05 seconds"):
        KERNEL(ROWS, backend=on("silent"))
    released.set()


def test_repeats_on_fixed_test_rows_are_each_measured_and_each_found_again():
    device, model = Queue(), qfs.QSVC(KERNEL, bandwidth=None)
    for _ in range(2):
        found = qfs.compare(
            model, ROWS, Y, [on(device)], X_test=ROWS[:2] + 1, y_test=Y[:2], repeats=3
        )
        assert len(device.jobs) == 2 * 3
        assert found.to_dict()["results"][0]["shots"] == charged("queue")["shots"]


def test_a_repeat_whose_circuits_are_its_own_is_found_as_the_single_fit_that_it_is():
    device, model = Queue(), qfs.QSVC(KERNEL, bandwidth=None, n_landmarks=4)
    for seed in range(3):
        model.set_params(random_state=seed, backend=on(device)).fit(ROWS, Y).predict(ROWS[:2] + 1)
    paid, tests = len(device.jobs), {"X_test": ROWS[:2] + 1, "y_test": Y[:2]}
    qfs.compare(model, ROWS, Y, [on(device)], repeats=3, random_state=0, **tests)
    assert len(device.jobs) == paid


def test_each_kind_of_model_chooses_its_own_bandwidth():
    X, y = load_diabetes(return_X_y=True)
    X, y, device = X[280:320, :3], y[280:320], Queue()
    kernel = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1))
    models = [qfs.QKernelRidge(kernel, alpha=1), qfs.QSVR(kernel, C=1)]
    own = [model.fit(X, y).bandwidth_ for model in models]
    assert len(set(own)) > 1  # or this would show nothing
    assert [m.set_params(backend=on(device)).fit(X, y).bandwidth_ for m in models] == own


def test_a_comparison_keeps_the_bandwidth_that_it_paid_for(monkeypatch):
    device, model = Queue(), qfs.QSVC(KERNEL)
    first, paid = (
        qfs.compare(model, ROWS, Y, [on(device)]).details.model.bandwidth_,
        len(device.jobs),
    )
    merit = qfs.QSVC._merit
    monkeypatch.setattr(qfs.QSVC, "_merit", lambda *a: -merit(*a))  # another machine
    assert qfs.compare(model, ROWS, Y, ["native"]).details.model.bandwidth_ != first
    assert qfs.compare(model, ROWS, Y, ["native", on(device)]).details.model.bandwidth_ == first
    assert len(device.jobs) == paid


def test_a_search_over_c_pays_for_one_training_matrix_in_each_fold():
    class Counting(Queue):
        def submit(self, batch, tag):
            sizes.append(len(batch))
            return super().submit(batch, tag)

    X, y = load_iris(return_X_y=True)
    X, y, grid, sizes = X[50::4], y[50::4], {"C": [0.01, 1, 1000]}, []
    chosen = {qfs.QSVC(n_qubits=2, C=C).fit(X, y).bandwidth_ for C in grid["C"]}
    assert len(chosen) > 1  # or this would show nothing
    model = qfs.QSVC(n_qubits=2, backend=on(Counting()))
    GridSearchCV(model, grid, cv=3, refit=False, scoring=lambda *_: 0).fit(X, y)
    assert sorted(sizes) == [16 * 15 // 2, 17 * 16 // 2, 17 * 16 // 2]


def test_another_machines_principal_components_do_not_pay_again(monkeypatch):
    class OtherBuild(PCA):
        def fit(self, X):
            super().fit(X).components_ = self.components_[::-1]  # as good, where they tie
            return self

    one_hot, device = np.eye(4)[np.arange(12) % 4], Queue()
    model = qfs.QSVC("fidelity", bandwidth=1.0, n_qubits=3, backend=on(device))
    first = model.fit(one_hot, Y).gram_.values
    monkeypatch.setattr("qfs.estimators.preparation.PCA", OtherBuild)
    assert "Thanks to the journal, at most 0 shots" in str(qfs.plan(model, one_hot, Y))
    np.testing.assert_array_equal(model.fit(one_hot, Y).gram_.values, first)
    assert len(device.jobs) == 1
