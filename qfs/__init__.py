"""Quantum Feature Spaces: one scikit-learn model, on any quantum backend."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `qfs --help` and plugin discovery stay quick.
_EXPORTS = {
    "core.errors": "QfsError InputError UnsupportedError TooLargeError PluginError BackendError"
    " BudgetError",
    "core.hooks": "hookimpl Lazy",
    "core.registry": "register",
    "backends": "Backend Provider Capabilities NoiseModel",
    "backends.price": "Price",
    "backends.remote": "RemoteBackend",
    "mitigation": "Mitigation",
    "feature_maps": "FeatureMap",
    "feature_maps.pauli": "ZZFeatureMap ZFeatureMap PauliFeatureMap",
    "feature_maps.angle": "AngleFeatureMap",
    "feature_maps.amplitude": "AmplitudeFeatureMap",
    "feature_maps.iqp": "IQPFeatureMap",
    "feature_maps.huang": "E1FeatureMap E2FeatureMap HamiltonianFeatureMap",
    "feature_maps.covariant": "CovariantFeatureMap",
    "feature_maps.reuploading": "ReuploadingFeatureMap",
    "feature_maps.discrete_log": "DiscreteLogFeatureMap",
    "execution": "Executor Plan",
    "kernels": "Kernel",
    "kernels.fidelity": "FidelityKernel",
    "kernels.projected": "ProjectedKernel",
    "kernels.gram": "repair_psd alignment concentration",
    "kernels.geometry": "geometric_difference",
    "kernels.tiles": "write_gram",
    "estimators.base": "Estimator",
    "estimators.saving": "load",
    "estimators.kernel.qsvc": "QSVC",
    "estimators.kernel.regressors": "QSVR QKernelRidge",
    "estimators.variational": "VQC VQR",
    "estimators.variational.ansatz": "Ansatz LayeredAnsatz TreeAnsatz MERAAnsatz ReuploadingAnsatz",
    "estimators.variational.observables": "Observable LocalZ Parity ScaledParity LowRank",
    "estimators.variational.losses": "Loss CrossEntropy Misclassification Hinge SquaredError",
    "estimators.optimizers": "Optimizer SPSA Adam SciPy",
    "estimators.kernel.training": "KernelTraining",
    "estimators.kernel.explicit": "ExplicitQSVC",
    "kernels.gaussian_process": "GaussianProcessKernel",
    "analysis.planning": "plan",
    "analysis.learning_bounds": "bounds shots_needed",
    "analysis.advantage": "advantage",
    "experiments.compare": "compare",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
_MODULES = ("circuits", "datasets", "recommend", "testing")

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"qfs.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"qfs.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("quantum-feature-spaces")
    raise AttributeError(f"module 'qfs' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
