"""The store of runs: what is found again, and what must not be."""

import importlib
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics import fbeta_score, make_scorer

import qfs
from qfs.experiments.compare import fits
from qfs.native.reference import ReferenceBackend
from tests.execution.devices import Queue, on

pytestmark = pytest.mark.filterwarnings("ignore::qfs.QfsWarning")
X, y = make_moons(24, noise=0.2, random_state=0)
PLAIN = qfs.QSVC(qfs.FidelityKernel(qfs.AngleFeatureMap()), bandwidth=None)
SETTING = {"scale": 1.0}


@pytest.fixture
def ran(monkeypatch):
    """The value of C in each run on a backend."""
    seen, fit_on = [], fits.fit_on

    def counted(executor, model, *rest):
        seen.append(model.C)
        return fit_on(executor, model, *rest)

    monkeypatch.setattr(fits, "fit_on", counted)
    return seen


def test_a_widened_grid_runs_only_what_is_new(tmp_path, ran):
    def study(values, *backends, **more):
        ran.clear()
        given = [{"shots": 20}, *backends]
        return qfs.compare(PLAIN, X, y, given, grid={"C": values}, folder=tmp_path, **more).runs()

    first = study([1, 2])
    assert study([1, 2]).equals(first) and not ran
    assert study([3, 1, 2]) is not None and ran == [3]
    assert study([1, 2], {"shots": 5}) is not None and ran == [1, 2]
    assert study([1, 2], repeats=2) is not None and ran == [1, 2]


def test_a_resumed_comparison_has_its_matrices_and_model_and_a_label_changes_nothing(tmp_path, ran):
    days = np.array(["2024-01-01", "2024-05-02"], "datetime64[D]").astype(object)[y]
    first, again = (
        qfs.compare(PLAIN, X, days, [{"shots": 20, "label": label}], folder=tmp_path)
        for label in ("a", "exact")
    )
    assert len(ran) == 1 and first.entries()[0]["score"] == again.entries()[0]["score"]
    np.testing.assert_array_equal(
        first.gram_matrices()["a"], again.gram_matrices()["exact (backend)"]
    )
    np.testing.assert_array_equal(
        first.details.qualities["a"].y, again.details.qualities["exact"].y
    )
    resumed = qfs.compare(PLAIN, X, y, folder=tmp_path), qfs.compare(PLAIN, X, y, folder=tmp_path)
    np.testing.assert_array_equal(*(each.details.model.predict(X) for each in resumed))


class Scaled(qfs.AngleFeatureMap):
    def encode(self, X):
        return super().encode(SETTING["scale"] * X)


def test_no_stored_answer_outlives_a_change(tmp_path, ran, monkeypatch):
    def is_run(model=PLAIN, rows=X, backend=None, **more):
        ran.clear()
        qfs.compare(model, rows, y, [backend or {"shots": 20}], folder=tmp_path, **more)
        return bool(ran)

    assert is_run() and not is_run()
    assert is_run(rows=X + 1e-12 * (X.max() == X)) and is_run(random_state=1)
    assert is_run(backend={"shots": 20, "seed": 9}) and is_run(groups=np.arange(24) // 2)
    for beta in (1, 2):
        scorer = make_scorer(fbeta_score, beta=beta)
        assert is_run(scoring=scorer) and not is_run(scoring=scorer)
    for error in (0.01, 0.02):
        qubits = {q: {"readout": error} for q in (0, 1)}
        chip = qfs.Device(
            name="chip", qubits=qubits, couplers={(0, 1): {}}, gates=("rz", "sx", "cz")
        )
        chip.save(file := tmp_path / "chip.json")
        assert is_run(backend={"noise": str(file)}) and not is_run(backend={"noise": str(file)})
    own = qfs.QSVC(qfs.FidelityKernel(Scaled()), bandwidth=None)
    assert is_run(own) and not is_run(own)
    monkeypatch.setitem(SETTING, "scale", 2.0)
    assert is_run(own)
    monkeypatch.setattr(Scaled, "encode", lambda self, X: qfs.AngleFeatureMap.encode(self, X / 2))
    assert is_run(own)


def test_what_cannot_be_looked_into_is_run_each_time(tmp_path, ran):
    (backend := ReferenceBackend()).lock = threading.Lock()
    for _ in range(2):
        with pytest.warns(qfs.QfsWarning, match="not stored"):
            qfs.compare(PLAIN, X, y, [backend], folder=tmp_path)
    assert len(ran) == 2


def test_failed_and_damaged_runs_are_made_again(tmp_path, ran, monkeypatch):
    def study():
        return qfs.compare(PLAIN, X, y, grid={"C": [1, 2]}, folder=tmp_path).runs()

    counted = fits.fit_on
    with monkeypatch.context() as patch:
        patch.setattr(
            fits, "fit_on", lambda on, model, *a: counted(on, model, *a) if model.C == 1 else 1 / 0
        )
        assert study()["status"].tolist() == ["ok", "failed"]
    whole = study().drop(columns="seconds")
    assert ran == [1, 2]
    for file in tmp_path.glob("runs/*.qfs"):
        file.write_bytes(file.read_bytes()[:-40])
    assert study().drop(columns="seconds").equals(whole) and ran == [1, 2, 1, 2]


def test_ctrl_c_keeps_the_finished_runs_and_says_how_to_go_on(tmp_path, ran, monkeypatch):
    counted = fits.fit_on

    def interrupted(*given):
        if ran:
            raise KeyboardInterrupt
        return counted(*given)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match="same again"):
        patch.setattr(fits, "fit_on", interrupted)
        qfs.compare(PLAIN, X, y, grid={"C": [1, 2]}, folder=tmp_path)
    qfs.compare(PLAIN, X, y, grid={"C": [1, 2]}, folder=tmp_path)
    assert ran == [1, 2]


def test_a_later_repeat_on_the_same_rows_never_takes_the_samples_of_a_stored_one(tmp_path):
    device, given = Queue(), {"X_test": X[:2] + 1, "y_test": y[:2]}
    for repeats in (1, 3):
        stored = qfs.compare(PLAIN, X, y, [on(device)], repeats=repeats, folder=tmp_path, **given)
    assert len(device.jobs) == 2 * 3 and stored.runs()["kernel_rmse"].nunique() == 3
    from_the_journal = qfs.compare(PLAIN, X, y, [on(device)], repeats=3, **given)
    assert len(device.jobs) == 2 * 3
    assert from_the_journal.runs()["kernel_rmse"].equals(stored.runs()["kernel_rmse"])


def test_two_studies_on_one_folder_take_turns(tmp_path, ran):
    def study(_):
        return qfs.compare(PLAIN, X, y, grid={"C": [1, 2, 3]}, folder=tmp_path).runs()

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(study, range(2))
    assert first.equals(second) and ran == [1, 2, 3]


def test_the_files_hold_no_pickle_and_no_credential(tmp_path):
    class Keyed(Queue):
        class Options(qfs.backends.Options):
            token: str

    backend = on(Keyed("north", None, {"token": "hunter2hunter2"}))
    qfs.compare(PLAIN, X, y, [backend], folder=tmp_path)
    assert len(files := list(tmp_path.glob("runs/*"))) == 3
    for file in files:
        assert b"hunter2" not in file.read_bytes()
        assert {name.rpartition(".")[2] for name in zipfile.ZipFile(file).namelist()} == {
            "json",
            "npy",
        }
        assert np.load(file, allow_pickle=False)["arrays/0"] is not None


MAPS = """
import qfs, own_settings, own_package

class Variable(qfs.AngleFeatureMap):
    def encode(self, X):
        return super().encode(X * own_settings.SCALE)

class Submodule(qfs.AngleFeatureMap):
    def encode(self, X):
        return super().encode(own_package.inner.scaled(X))

class Lazy(qfs.AngleFeatureMap):
    def encode(self, X):
        from own_folder.lazy import scaled
        return super().encode(scaled(X))
"""


@pytest.fixture
def own_maps(tmp_path, monkeypatch):
    """The user's maps, which read other modules of the user's."""
    scaled = "def scaled(X): return X"
    files = {"own_maps": MAPS, "own_settings": "SCALE = 1", "own_folder/lazy": scaled}
    files |= {"own_package/__init__": "from own_package import inner", "own_package/inner": scaled}
    for name, text in files.items():
        (file := tmp_path / f"{name}.py").parent.mkdir(exist_ok=True)
        file.write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("own_maps")
    for name in [name for name in sys.modules if name.startswith("own_")]:
        del sys.modules[name]


def alignment(feature_map, **more):
    model = qfs.QSVC(qfs.FidelityKernel(feature_map), bandwidth=None)
    return qfs.compare(model, X, y, **more).runs()["alignment"][0]


@pytest.mark.parametrize(
    ("name", "module", "attribute", "value"),
    [
        ("Variable", "own_settings", "SCALE", 3),
        ("Submodule", "own_package.inner", "scaled", lambda X: 3 * X),
        ("Lazy", "own_folder.lazy", "scaled", lambda X: 3 * X),
    ],
)
def test_a_change_in_another_module_is_seen(
    own_maps, tmp_path, ran, name, module, attribute, value
):
    own = getattr(own_maps, name)()
    assert alignment(own, folder=tmp_path) == alignment(own, folder=tmp_path) and len(ran) == 1
    before = alignment(own)
    setattr(sys.modules[module], attribute, value)
    assert alignment(own, folder=tmp_path) == alignment(own) != before


def test_a_worker_leaves_a_run_whose_module_the_program_has_changed(own_maps):
    own_maps.own_settings.SCALE = 3
    assert alignment(own_maps.Variable(), n_jobs=2) == alignment(own_maps.Variable())
