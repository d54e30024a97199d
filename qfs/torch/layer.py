"""The layer itself: its settings, its tensors, and its place in autograd's graph."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from pydantic import PositiveInt

from qfs.circuits import Expectations
from qfs.circuits.paulis import PauliSet, pauli_strings
from qfs.core.component import Settings
from qfs.core.docstrings import documented
from qfs.core.errors import InputError, UnsupportedError, kind_of, warn_of
from qfs.estimators.variational.ansatz import Ansatz, NoAnsatz
from qfs.estimators.variational.architecture import Architecture
from qfs.estimators.variational.observables import Parity
from qfs.estimators.workload import Plannable
from qfs.execution import BackendOrExecutor, Executor
from qfs.execution.cost import Usage
from qfs.execution.executor import settings_of
from qfs.feature_maps import FeatureMap
from qfs.torch.passes import Pass, TrainingPass


class LayerSettings(Settings):
    feature_map: FeatureMap
    ansatz: Ansatz | None
    n_features: PositiveInt | None
    observables: PauliSet


@documented()
class QuantumLayer(torch.nn.Module, Plannable):
    """A feature map and an ansatz, from rows of angles to the means of Pauli strings.

    It has gradients by its weights and by its inputs. ``native`` finds them by the adjoint method,
    for one circuit a row. Elsewhere a row costs one circuit forward, and backward two for each
    gate whose angle needs a gradient, all times the number of bases that the strings need.
    ``qfs.plan(layer, X)`` prices one such step.

    Parameters
    ----------
    feature_map : FeatureMap, str, mapping or circuit
        It gets the inputs as they are. Any weights that it has are trained too.
    ansatz : Ansatz, str, mapping, circuit or None
        The trained circuit that follows. None is no ansatz.
    n_features : int, default=None
        The length of a row. Needed unless the map has a fixed width.
    observables : "z", "local", "pairs" or list of str, default="z"
        As in ``QuantumFeatures``. "z" is Z on each qubit.
    backend : str, mapping, Backend or an SDK's device, default=None
        As for the estimators, so None is "native". The attribute can be set again at any time.

    Attributes
    ----------
    weights : torch.nn.Parameter of shape (n_weights,)
        The map's and then the ansatz's, which start at random by torch's own generator.
    in_features, out_features, n_qubits : int
        The lengths of a row of inputs and of outputs, and the width of the circuit.
    circuit : Circuit
        The feature map and then the ansatz.
    usage : Usage
        The circuits, shots and money spent so far.
    notes : list of str
        What the present backend has said of its results, such as what a simulation leaves out. Of
        notes that differ only in their figures, it has the first.

    Examples
    --------
    >>> import qfs, torch
    >>> layer = qfs.torch.QuantumLayer(qfs.ZZFeatureMap(), qfs.LayeredAnsatz(), n_features=3)
    >>> layer(torch.rand(5, 3)).shape
    torch.Size([5, 3])
    """

    def __init__(
        self,
        feature_map: Any,
        ansatz: Any,
        n_features: int | None = None,
        observables: PauliSet = "z",
        backend: BackendOrExecutor = None,
    ) -> None:
        super().__init__()
        checked = LayerSettings(feature_map, ansatz, n_features, observables)
        self.feature_map = checked.feature_map.model_copy(deep=True)
        self.ansatz = checked.ansatz or NoAnsatz()
        self.in_features = self.feature_map.stated_width(checked.n_features)
        self._model = Architecture(self.feature_map, self.ansatz, Parity(), self.in_features, 1)
        self.circuit, self.n_qubits = self._model.circuit, self._model.n_qubits
        n_ancillas = self.circuit.n_qubits - self.n_qubits
        self._paulis = Expectations(pauli_strings(checked.observables, self.n_qubits, n_ancillas))
        self.out_features = len(self._paulis.paulis)
        if not self.feature_map.has_classical_step():  # a map may leave its last columns unread
            self.circuit = replace(self.circuit, n_features=self.in_features)
        self.weights = torch.nn.Parameter(torch.empty(self.circuit.n_weights))
        self.reset_parameters()
        self.usage = Usage()
        self.backend = backend

    def reset_parameters(self) -> None:
        """Draw new starting weights. A circuit that states its own gets those again."""
        start = self._model.start(int(torch.randint(2**62, (), device="cpu")))
        with torch.no_grad():
            self.weights.copy_(torch.from_numpy(start[: len(self.weights)]))

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "backend":
            settings_of(value)  # refuses bad ones now. The first pass opens it, and a plan does not
            self._executor: Executor | None = None
            self.notes: list[str] = []
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_executor": None}  # a connection cannot be copied

    def extra_repr(self) -> str:
        return (
            f"in_features={self.in_features}, out_features={self.out_features}, "
            f"n_qubits={self.n_qubits}, n_weights={len(self.weights)}"
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Measure the observables for each row. Calling the layer does this.

        Parameters
        ----------
        x : torch.Tensor of shape (..., in_features)
            Real numbers, which the feature map gets as they are.

        Returns
        -------
        torch.Tensor of shape (..., out_features)
            The means, from -1 to 1, in the precision and on the device of ``x``.
        """
        rows = self._rows(x)
        if len(rows):
            self._executor = self._executor or Executor(self.backend, usage=self.usage)
            one = self._pass(rows, self._executor, torch.is_grad_enabled())
            means = _Means.apply(rows, self.weights, one)
            for note in one.function.notes:
                if kind_of(note) not in map(kind_of, self.notes):  # or every batch would warn
                    self.notes.append(note)
                    warn_of(note)
        else:
            means = (rows[:, :1] * self.weights.sum()).expand(0, self.out_features)
        return means.reshape(*x.shape[:-1], self.out_features)

    def workload(
        self, X: Any, y: Any, X_test: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> TrainingPass:
        executor = Executor(self.backend)

        def through(rows: Any, with_gradients: bool) -> Pass:
            if not torch.is_tensor(rows):
                with suppress(TypeError, ValueError):  # _rows says what is wrong
                    rows = torch.tensor(np.asarray(rows, dtype=float))
            return self._pass(self._rows(rows), executor, with_gradients)

        prediction = None if X_test is None else through(X_test, False)
        return TrainingPass(self, executor, through(X, True), prediction)

    def _rows(self, x: Any) -> torch.Tensor:
        if not torch.is_tensor(x) or x.is_complex() or x.shape[-1:] != (self.in_features,):
            found = (
                f"{x.dtype} of shape {tuple(x.shape)}" if torch.is_tensor(x) else type(x).__name__
            )
            raise InputError(
                f"The layer takes a real tensor of shape (..., {self.in_features}), not {found}."
            )
        x = x if x.is_floating_point() else x.to(self.weights.dtype)
        return x.to_dense().reshape(-1, self.in_features)

    def _pass(self, rows: torch.Tensor, executor: Executor, with_gradients: bool) -> Pass:
        inputs, weights = _array(rows), _array(self.weights)
        for name, values in (("input", inputs), ("weights", weights)):
            if not np.isfinite(values).all():
                raise InputError(
                    f"There is NaN or infinity in the layer's {name}. Check the data, or lower the "
                    "learning rate."
                )
        by_inputs = with_gradients and rows.requires_grad
        if self.feature_map.has_classical_step():
            if by_inputs:
                raise UnsupportedError(
                    f"{type(self.feature_map).__name__} computes its angles outside the circuit, "
                    "so it has no gradient by its input. Pass x.detach(), or use another map."
                )
            inputs = self.feature_map.slot_values(inputs)[:, : self.circuit.n_features]
        by_weights = with_gradients and self.weights.requires_grad and len(weights) > 0
        return Pass(self.circuit, self._paulis, executor, inputs, weights, by_inputs, by_weights)


def _array(tensor: torch.Tensor) -> np.ndarray:
    """A copy, since an optimizer changes its tensors in place."""
    return tensor.detach().to("cpu", torch.float64, copy=True).numpy()


class _Means(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: torch.Tensor, weights: torch.Tensor, one: Pass) -> torch.Tensor:
        means, ctx.pull_back = one.function.executor.perform(one.forward())
        ctx.one, ctx.devices = one, (rows.device, weights.device)
        return torch.from_numpy(means).to(rows, copy=True)

    @staticmethod
    def backward(ctx: Any, by_means: torch.Tensor) -> tuple["torch.Tensor | None", ...]:
        if torch.is_grad_enabled():  # the gradient would pass for a constant, whose slope is 0
            raise UnsupportedError(
                "QuantumLayer has no second derivatives, which create_graph=True asks for. Leave "
                "it out, or take differences of first derivatives."
            )
        if not ctx.one.has_gradients:  # a circuit without weights, on a constant input
            return None, None, None
        found = zip(ctx.one.gradients(ctx.pull_back, _array(by_means)), ctx.devices, strict=True)
        return *(None if g is None else torch.from_numpy(g).to(at) for g, at in found), None
