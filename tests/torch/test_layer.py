import copy
import doctest
import io

import numpy as np
import pytest

import qfs
from tests.execution.devices import Queue, on
from tests.fresh_process import run_python

torch = pytest.importorskip("torch", reason="torch is not installed")
from qfs.torch import QuantumLayer  # noqa: E402

IMPORTED = """
input float a; input float b; input float c; input float w; qubit[3] q;
h q; ry(a * w) q[0]; crx(sin(b) + w) q[0], q[1]; cp(a * c) q[1], q[2]; U(c, b / 2, w) q[2];
"""
MAPS = {
    "zz": qfs.ZZFeatureMap(),
    "packed": qfs.PackedFeatureMap(qubits=3),
    "imported": qfs.FeatureMap.from_circuit(IMPORTED, features=["a", "b", "c"]),
}


def layer_of(feature_map="zz", ansatz=None, **settings):
    torch.manual_seed(0)
    ansatz = ansatz or qfs.LayeredAnsatz(1)
    feature_map = MAPS[feature_map] if isinstance(feature_map, str) else feature_map
    return QuantumLayer(feature_map, ansatz, 3, **settings).double()


def rows(*shape, dtype=torch.float64, gradient=True):
    values = np.random.default_rng(0).uniform(0, 2, (*shape, 3))
    return torch.tensor(values, dtype=dtype, requires_grad=gradient)


def gradients(layer, x):
    layer.zero_grad()
    x.grad = None
    means = layer(x)
    (means * torch.arange(means.numel()).reshape(means.shape).cos()).sum().backward()
    return means.detach(), x.grad, layer.weights.grad


@pytest.mark.parametrize("backend", ["native", "reference"])
@pytest.mark.parametrize("observables", ["z", ["XYI", "ZIZ", "IYY"]])
@pytest.mark.parametrize("name", MAPS)
def test_gradcheck_passes_for_inputs_and_weights(name, observables, backend):
    layer = layer_of(name, observables=observables, backend=backend)

    def means(x, weights):
        return torch.func.functional_call(layer, {"weights": weights}, (x,))

    quick = backend != "native"
    assert torch.autograd.gradcheck(means, (rows(2), layer.weights), fast_mode=quick)


def test_means_and_gradients_equal_pennylanes():
    import pennylane as qml

    @qml.qnode(qml.device("default.qubit"), interface="torch")
    def circuit(inputs, weights):
        qml.IQPEmbedding(inputs, range(3))
        for depth, angles in enumerate(weights.reshape(2, 3, 2)):
            for q in range(2 * depth):
                qml.CZ([q, q + 1])
            for q in range(3):
                qml.RY(angles[q, 0], q)
                qml.RZ(angles[q, 1], q)
        return [qml.expval(pauli(q)) for q in range(3) for pauli in (qml.X, qml.Y, qml.Z)]

    ours = layer_of(qfs.IQPFeatureMap(reps=1), observables="local")
    theirs = qml.qnn.TorchLayer(circuit, {"weights": 12}).double()
    theirs.load_state_dict(ours.state_dict())
    torch.testing.assert_close(gradients(ours, rows(300)), gradients(theirs, rows(300)))


@pytest.mark.parametrize("backend", ["qiskit:aer", "pennylane:default.qubit", "braket:local"])
def test_parameter_shift_on_each_vendor_equals_the_adjoint_method(backend):
    expected = gradients(layer_of("imported"), rows(1))
    torch.testing.assert_close(gradients(layer_of("imported", backend=backend), rows(1)), expected)


@pytest.mark.parametrize("backend", ["native", "reference"])
def test_inputs_or_weights_alone_get_the_same_gradients(backend):
    layer = layer_of("imported", "reuploading", backend=backend)
    _, by_inputs, by_weights = gradients(layer, rows(3))
    torch.testing.assert_close(gradients(layer, rows(3, gradient=False))[1:], (None, by_weights))
    torch.testing.assert_close(
        gradients(layer.requires_grad_(False), rows(3))[1:], (by_inputs, None)
    )


def test_only_wanted_gradients_cost_circuits():
    def circuits(run):
        layer = layer_of(qfs.AngleFeatureMap(), backend={"shots": 10})
        run(layer)
        return layer.usage.circuits

    assert circuits(lambda layer: layer(rows(5))) == 5  # no backward pass, and so no shifts
    assert circuits(lambda layer: gradients(layer, rows(5))) == 5 * (1 + 2 * (3 + 12))
    assert circuits(lambda layer: gradients(layer, rows(5, gradient=False))) == 5 * (1 + 2 * 12)
    assert circuits(lambda layer: gradients(layer.requires_grad_(False), rows(5))) == 5 * 7


def test_a_jacobian_pays_for_one_backward_pass():
    layer, x = (
        QuantumLayer(qfs.AngleFeatureMap("y"), None, 3, backend=on(Queue(), shots=4000)),
        rows(),
    )
    found = torch.autograd.functional.jacobian(layer, x)
    torch.testing.assert_close(found, torch.diag(-x.detach().sin()), atol=0.06, rtol=0)
    assert layer.usage.circuits == qfs.plan(layer, x).circuits == 7


@pytest.mark.parametrize(
    "second", [torch.autograd.functional.hessian, torch.autograd.functional.jvp]
)
def test_second_derivatives_are_refused_and_never_zero(second):
    x = rows()
    along = [torch.ones_like(x)] if second is torch.autograd.functional.jvp else []
    with pytest.raises(qfs.UnsupportedError, match="no second derivatives"):
        second(lambda x: layer_of()(x).sum(), x, *along)


@pytest.mark.parametrize("backend", ["native", {"shots": 10}])
def test_a_gradient_scaler_skips_a_step_that_overflows(backend):
    layer, scaler = layer_of(backend=backend).float(), torch.amp.GradScaler("cpu", 2.0**20)
    before = layer.weights.detach().clone()
    scaler.scale(layer(rows(2, dtype=torch.float16)).float().sum()).backward()
    scaler.step(torch.optim.SGD(layer.parameters(), 0.1))
    scaler.update()
    assert torch.equal(layer.weights, before) and scaler.get_scale() == 2**19
    assert layer.usage.circuits == 2


def test_a_sparse_input_is_made_dense():
    layer, x = layer_of(), rows(2, gradient=False)
    torch.testing.assert_close(layer(x.to_sparse()), layer(x))


def test_a_paid_backend_keeps_its_budget_and_its_plan():
    device = Queue()
    step = qfs.plan(layer_of(backend=on(device)), rows(2)).shots
    assert not device.jobs
    layer = layer_of(backend=on(device, most=step + step // 2))
    gradients(layer, rows(2))
    assert layer.usage.shots == step
    means = layer(rows(2) + 1)
    sent = len(device.jobs)
    with pytest.raises(qfs.BudgetError):
        means.sum().backward()
    assert len(device.jobs) == sent
    again = layer_of(backend=on(device, most=step + step // 2))
    torch.testing.assert_close(gradients(again, rows(2))[2], layer.weights.grad)
    assert len(device.jobs) == sent
    with pytest.raises(qfs.BudgetError, match="no budget"):
        layer_of(backend=device)(rows(2))


def test_mitigation_brings_noisy_gradients_back():
    exact, noise = gradients(layer_of(), rows(2)), {"readout": [0.05, 0.2]}
    layer = layer_of(backend={"noise": noise})
    assert (gradients(layer, rows(2))[1] - exact[1]).abs().max() > 0.05
    layer.backend = {"noise": noise, "mitigation": ["readout"]}
    torch.testing.assert_close(gradients(layer, rows(2)), exact)


def test_a_note_is_kept_and_warned_of_once_whatever_its_figures():
    layer = layer_of(backend={"noise": "profile:iqm_garnet", "shots": 50, "mitigation": ["zne"]})
    with pytest.warns(qfs.QfsWarning) as warned:
        for n_rows in (20, 30, 40):
            layer(rows(n_rows))
    assert sum("no clear exponential" in str(each.message) for each in warned) == 1
    assert any("leaves out crosstalk" in note for note in layer.notes)
    layer.backend = "native"
    assert layer.notes == []


@pytest.mark.parametrize("shape", [(), (0,), (4,), (2, 5)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_any_batch_shape_and_precision_is_kept(shape, dtype):
    layer, x = layer_of().float(), rows(*shape, dtype=dtype)
    means, by_inputs, by_weights = gradients(layer, x)
    assert (means.shape, means.dtype) == ((*shape, 3), dtype)
    assert (by_inputs.shape, by_inputs.dtype, by_weights.dtype) == (x.shape, dtype, torch.float32)
    for row, found in zip(x.reshape(-1, 3), means.reshape(-1, 3), strict=True):
        torch.testing.assert_close(layer(row), found)


def test_state_dict_copies_and_no_grad():
    layer, x = layer_of(), rows(4)
    expected, file = layer(x), io.BytesIO()
    torch.save(layer.state_dict(), file)
    other = QuantumLayer("zz", {"type": "layered", "depth": 1}, 3).double()
    assert not torch.equal(other.weights, layer.weights)
    other.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    for each in (other, copy.deepcopy(layer)):
        with torch.no_grad():
            assert not (means := each(x)).requires_grad
        torch.testing.assert_close(means, expected)


def test_a_step_between_forward_and_backward_does_not_change_the_gradient():
    layer, x = layer_of(backend="reference"), rows(2)
    (expected,) = torch.autograd.grad(layer(x).sum(), x)
    means = layer(x)
    with torch.no_grad():
        layer.weights += 1
    torch.testing.assert_close(torch.autograd.grad(means.sum(), x)[0], expected)


def test_a_map_needs_no_ansatz_and_keeps_its_starting_weights():
    own = qfs.FeatureMap.from_circuit(
        "input float x; input float w; qubit q; ry(w * x) q;", "x", [0.5]
    )
    layer, x = QuantumLayer(own, None), torch.tensor([[3.0]], requires_grad=True)
    layer(x).backward()
    found = layer(x).item(), x.grad.item(), layer.weights.grad.item()
    assert found == pytest.approx((np.cos(1.5), -0.5 * np.sin(1.5), -3 * np.sin(1.5)))


def test_a_map_with_a_classical_step_trains_its_ansatz_alone():
    layer = layer_of(qfs.AmplitudeFeatureMap())
    assert gradients(layer, rows(2, gradient=False))[2].abs().max() > 0
    with pytest.raises(qfs.UnsupportedError, match="x.detach"):
        layer(rows(2))


def test_a_wide_layer_takes_shifts_on_light_cones():
    layer = QuantumLayer(qfs.AngleFeatureMap("y"), None, 40)
    x = torch.linspace(0, 3, 40, requires_grad=True)
    layer(x).sum().backward()
    torch.testing.assert_close(x.grad, -x.detach().sin())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: layer_of()(torch.ones(2, 4)), r"shape \(\.\.\., 3\), not .* \(2, 4\)"),
        (lambda: layer_of()(np.ones((2, 3))), "not ndarray"),
        (lambda: qfs.plan(layer_of(), [["a", "b", "c"]]), "not list"),
        (lambda: qfs.plan(torch.nn.Sequential(layer_of()), rows(2)), "plan its QuantumLayer"),
        (lambda: layer_of()(rows(2) / 0), "NaN or infinity in the layer's input"),
        (lambda: layer_of(observables=["ZZ"]), "2 letters"),
        (lambda: layer_of(backend={"shot": 5}), "shots"),
        (lambda: QuantumLayer("zz", "layered"), "n_features=4"),
        (lambda: QuantumLayer(MAPS["imported"], None, 5), "takes 3 columns"),
    ],
)
def test_bad_input_names_its_cause(make, message):
    with pytest.raises(qfs.InputError, match=message):
        make()


def test_the_docstrings_example_runs():
    failed, attempted = doctest.testmod(qfs.torch.layer)
    assert attempted and not failed


def test_nothing_else_imports_torch():
    run_python(
        "-c", "import inspect, sys, qfs; inspect.getmembers(qfs); assert 'torch' not in sys.modules"
    )


def test_a_plan_is_refused_where_training_would_be():
    backend = {"options": {"precision": "single"}}
    layer = QuantumLayer(qfs.ZZFeatureMap(), qfs.LayeredAnsatz(), 2, backend=backend)
    for attempt in layer, lambda rows: qfs.plan(layer, rows):
        with pytest.raises(qfs.UnsupportedError, match="double precision only"):
            attempt(torch.ones(3, 2))
