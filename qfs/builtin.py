"""Registers the built-in parts, through the same hooks as any plugin."""

from typing import Any

from qfs.core.hooks import Lazy, Offer, hookimpl


def _lazy(package: str, **targets: str) -> Offer:
    return {name: Lazy(f"qfs.{package}.{target}") for name, target in targets.items()}


@hookimpl
def qfs_backends() -> Offer:
    return _lazy("native", native="backend:NativeBackend", reference="reference:ReferenceBackend")


@hookimpl(trylast=True)
def qfs_read_device(source: Any) -> Any:
    from qfs.execution.describing import read_device

    return read_device(source)


@hookimpl
def qfs_feature_maps() -> Offer:
    return _lazy(
        "feature_maps",
        packed="packed:PackedFeatureMap",
        zz="pauli:ZZFeatureMap",
        z="pauli:ZFeatureMap",
        pauli="pauli:PauliFeatureMap",
        angle="rotations:AngleFeatureMap",
        amplitude="amplitude:AmplitudeFeatureMap",
        iqp="rotations:IQPFeatureMap",
        e1="huang:E1FeatureMap",
        e2="huang:E2FeatureMap",
        hamiltonian="huang:HamiltonianFeatureMap",
        covariant="covariant:CovariantFeatureMap",
        reuploading="rotations:ReuploadingFeatureMap",
        discrete_log="discrete_log:DiscreteLogFeatureMap",
        qasm="imported:ImportedFeatureMap",
    )


@hookimpl
def qfs_kernels() -> Offer:
    return _lazy(
        "kernels", fidelity="fidelity:FidelityKernel", projected="projected:ProjectedKernel"
    )


@hookimpl
def qfs_estimators() -> Offer:
    return _lazy(
        "estimators",
        qsvc="kernel.qsvc:QSVC",
        explicit_qsvc="kernel.qsvc:ExplicitQSVC",
        qsvr="kernel.regressors:QSVR",
        qkernelridge="kernel.regressors:QKernelRidge",
        one_class="kernel.one_class:OneClassQSVM",
        quantum_features="features.transformer:QuantumFeatures",
        feature_classifier="features.models:QuantumFeatureClassifier",
        feature_regressor="features.models:QuantumFeatureRegressor",
        vqc="variational.vqc:VQC",
        vqr="variational.vqr:VQR",
    )


@hookimpl
def qfs_mitigations() -> Offer:
    return _lazy(
        "mitigation",
        readout="readout:ReadoutInversion",
        zne="zne:ZeroNoiseExtrapolation",
        decoupling="decoupling:DynamicalDecoupling",
        twirl="twirl:PauliTwirling",
        depolarizing="depolarizing:DepolarizingCorrection",
    )


@hookimpl
def qfs_ansatz_circuits() -> Offer:
    return _lazy(
        "estimators.variational",
        layered="ansatz:LayeredAnsatz",
        tree="ansatz:TreeAnsatz",
        mera="ansatz:MERAAnsatz",
        reuploading="ansatz:ReuploadingAnsatz",
        qasm="ansatz:ImportedAnsatz",
        none="ansatz:NoAnsatz",
    )


@hookimpl
def qfs_observables() -> Offer:
    return _lazy(
        "estimators.variational",
        local="observables:LocalZ",
        parity="observables:Parity",
        scaled="observables:ScaledParity",
        low_rank="observables:LowRank",
        paulis="pauli_sum:PauliSum",
    )


@hookimpl
def qfs_loss_functions() -> Offer:
    return _lazy(
        "estimators.variational",
        cross_entropy="losses:CrossEntropy",
        misclassification="losses:Misclassification",
        hinge="losses:Hinge",
        squared_error="losses:SquaredError",
    )


@hookimpl
def qfs_optimizers() -> Offer:
    return _lazy(
        "estimators",
        spsa="optimizers:SPSA",
        adam="optimizers:Adam",
        scipy="optimizers:SciPy",
    )
