import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import qfs
from qfs.circuits import Circuit, Slot, gate
from qfs.native.backend import NativeBackend
from qfs.native.reference import ReferenceBackend

X = np.random.default_rng(0).uniform(0, 3, (23, 3))
ANGLE = qfs.FidelityKernel("angle")
SAMPLED = {"shots": 100, "seed": 1}


def closed_form(X, Y):
    return np.prod(np.cos((X[:, None] - Y) / 2) ** 2, axis=2)


@pytest.mark.parametrize("Y", [None, X[:9] + 0.3])
@pytest.mark.parametrize("tile", [1, 11, 100])
def test_the_file_holds_the_matrix(tmp_path, Y, tile):
    matrix = qfs.write_gram(tmp_path / "new" / "gram", ANGLE, X[:12], Y, tile=tile)
    expected = closed_form(X[:12], X[:12] if Y is None else Y)
    np.testing.assert_allclose(matrix, expected, atol=1e-12)
    np.testing.assert_array_equal(np.load(tmp_path / "new" / "gram" / "gram.npy"), matrix)
    assert not matrix.flags.writeable


@pytest.mark.parametrize("Y", [None, X[:9] + 0.3])
def test_the_projected_kernel_scales_every_tile_alike(tmp_path, Y):
    kernel = qfs.ProjectedKernel()
    np.testing.assert_allclose(qfs.write_gram(tmp_path, kernel, X, Y, tile=5), kernel(X, Y))


@pytest.mark.parametrize("kernel", [ANGLE, qfs.ProjectedKernel("angle")])
def test_an_interrupted_matrix_is_resumed_and_never_looks_finished(tmp_path, monkeypatch, kernel):
    undisturbed = qfs.write_gram(tmp_path / "whole", kernel, X, backend=SAMPLED, tile=8)
    compare, calls = type(kernel).compare, []

    def interrupted_once(*arguments):
        calls.append(1)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return compare(*arguments)

    monkeypatch.setattr(type(kernel), "compare", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        qfs.write_gram(tmp_path / "cut", kernel, X, backend=SAMPLED, tile=8)
    assert not (tmp_path / "cut" / "gram.npy").exists()
    for _ in range(2):
        resumed = qfs.write_gram(tmp_path / "cut", kernel, X, backend=SAMPLED, tile=8)
        assert len(calls) == 6 + 1
        np.testing.assert_array_equal(resumed, undisturbed)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"X": X + 1e-9}, "rows"),
        ({"Y": X[:3]}, "rows"),
        ({"kernel": qfs.FidelityKernel(qfs.AngleFeatureMap("X"))}, "kernel"),
        ({"kernel": qfs.FidelityKernel("z")}, "kernel"),
        ({"backend": SAMPLED}, "backend"),
        ({"backend": {"noise": {"depolarizing_1q": 0.1}}}, "backend"),
        ({"backend": ReferenceBackend()}, "backend"),
        ({"tile": 9}, "tile size"),
    ],
)
def test_another_matrix_is_neither_returned_nor_overwritten(tmp_path, change, cause):
    arguments = {"kernel": ANGLE, "X": X, "tile": 8}
    qfs.write_gram(tmp_path, **arguments)
    with pytest.raises(qfs.InputError, match=f"differs in its {cause}"):
        qfs.write_gram(tmp_path, **arguments | change)
    np.testing.assert_allclose(np.load(tmp_path / "gram.npy"), closed_form(X, X), atol=1e-12)


@pytest.mark.parametrize(
    "backends",
    [
        [qfs.Executor({"shots": 100}, random_state=seed) for seed in (1, 2)],
        [NativeBackend(options={"max_bond": bond}) for bond in (1, 2)],
    ],
)
def test_a_backend_object_is_told_apart_by_its_settings(tmp_path, backends):
    qfs.write_gram(tmp_path, ANGLE, X[:3], backend=backends[0])
    with pytest.raises(qfs.InputError, match="differs in its backend"):
        qfs.write_gram(tmp_path, ANGLE, X[:3], backend=backends[1])


def test_an_edited_feature_map_does_not_get_the_old_matrix(tmp_path):
    def written(factor):
        class Mine(qfs.FeatureMap):
            def circuit(self, n_features):
                return Circuit(1, [gate("ry", 0, factor * Slot(0))])

        return qfs.write_gram(tmp_path, qfs.FidelityKernel(Mine()), X[:, :1])

    np.testing.assert_array_equal(written(2), written(2))
    with pytest.raises(qfs.InputError, match="differs in its kernel"):
        written(3)


def test_a_second_writer_is_turned_away(tmp_path, plugin):
    refusals = []

    def write_too():
        if not refusals:
            refusals.append("")
            with pytest.raises(qfs.InputError, match="Another run") as refusal:
                qfs.write_gram(tmp_path, ANGLE, X, backend="reference", tile=8)
            refusals.append(refusal)

    plugin(qfs_observe_batch=write_too)
    matrix = qfs.write_gram(tmp_path, ANGLE, X, backend="reference", tile=8)
    assert len(refusals) == 2
    np.testing.assert_allclose(matrix, closed_form(X, X), atol=1e-12)


def test_a_matrix_that_was_moved_away_is_written_again(tmp_path):
    qfs.write_gram(tmp_path, ANGLE, X, tile=8)
    (tmp_path / "gram.npy").rename(tmp_path / "kept.npy")
    matrix = qfs.write_gram(tmp_path, ANGLE, X, tile=8)
    np.testing.assert_allclose(matrix, closed_form(X, X), atol=1e-12)


def test_a_file_of_the_users_own_is_kept(tmp_path):
    np.save(tmp_path / "gram.npy", [1.0])
    with pytest.raises(qfs.InputError, match="exists already"):
        qfs.write_gram(tmp_path, ANGLE, X)
    with pytest.raises(qfs.InputError, match="Cannot write"):
        qfs.write_gram(tmp_path / "gram.npy", ANGLE, X)
    assert np.load(tmp_path / "gram.npy").tolist() == [1.0]


def test_a_full_disk_is_refused_before_any_circuit(tmp_path, monkeypatch, batches):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1024))
    with pytest.raises(qfs.TooLargeError, match="1 KiB of disk"):
        qfs.write_gram(tmp_path, qfs.ProjectedKernel(), X)
    assert not batches


def test_a_budget_covers_all_tiles_before_the_first(tmp_path, batches):
    backend = {"shots": 100, "budget": {"shots": 100 * 23 * 22 // 2 - 1}}
    with pytest.raises(qfs.BudgetError):
        qfs.write_gram(tmp_path, ANGLE, X, backend=backend, tile=8)
    assert not batches
