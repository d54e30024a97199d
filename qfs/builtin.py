"""Registers the built-in parts, through the same hooks as any plugin."""

from qfs.core.hooks import Lazy, Offer, hookimpl


def _lazy(package: str, **targets: str) -> Offer:
    return {name: Lazy(f"qfs.{package}.{target}") for name, target in targets.items()}


@hookimpl
def qfs_backends() -> Offer:
    return _lazy("native", native="backend:NativeBackend", reference="reference:ReferenceBackend")


@hookimpl
def qfs_feature_maps() -> Offer:
    return _lazy(
        "feature_maps",
        zz="pauli:ZZFeatureMap",
        z="pauli:ZFeatureMap",
        pauli="pauli:PauliFeatureMap",
        angle="angle:AngleFeatureMap",
        amplitude="amplitude:AmplitudeFeatureMap",
        iqp="iqp:IQPFeatureMap",
        e1="huang:E1FeatureMap",
        e2="huang:E2FeatureMap",
        hamiltonian="huang:HamiltonianFeatureMap",
        covariant="covariant:CovariantFeatureMap",
        reuploading="reuploading:ReuploadingFeatureMap",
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
        qsvc="qsvc:QSVC",
        qsvr="regressors:QSVR",
        qkernelridge="regressors:QKernelRidge",
        vqc="variational:VQC",
        vqr="variational:VQR",
    )


@hookimpl
def qfs_mitigations() -> Offer:
    return _lazy(
        "mitigation",
        readout="readout:ReadoutInversion",
        zne="zne:ZeroNoiseExtrapolation",
        twirl="twirl:PauliTwirling",
        depolarizing="depolarizing:DepolarizingCorrection",
    )
