# The public names. `__init__.py` loads each from here on first use, and `as` marks it as public.
# isort: skip_file

from . import circuits as circuits, datasets as datasets, recommend as recommend, testing as testing
from . import torch as torch

# Models
from .estimators.base import load as load
from .estimators.kernel.one_class import OneClassQSVM as OneClassQSVM
from .estimators.kernel.qsvc import ExplicitQSVC as ExplicitQSVC, QSVC as QSVC
from .estimators.kernel.regressors import QKernelRidge as QKernelRidge, QSVR as QSVR
from .estimators.kernel.training import KernelTraining as KernelTraining
from .estimators.variational.vqc import VQC as VQC
from .estimators.variational.vqr import VQR as VQR

# Features for classical models
from .estimators.features.models import (
    QuantumFeatureClassifier as QuantumFeatureClassifier,
    QuantumFeatureRegressor as QuantumFeatureRegressor,
)
from .estimators.features.scaler import AngleScaler as AngleScaler
from .estimators.features.transformer import QuantumFeatures as QuantumFeatures

# The parts of a variational model
from .estimators.optimizers import Adam as Adam, SPSA as SPSA, SciPy as SciPy
from .estimators.variational.ansatz import (
    LayeredAnsatz as LayeredAnsatz,
    MERAAnsatz as MERAAnsatz,
    NoAnsatz as NoAnsatz,
    ReuploadingAnsatz as ReuploadingAnsatz,
    TreeAnsatz as TreeAnsatz,
)
from .estimators.variational.losses import (
    CrossEntropy as CrossEntropy,
    Hinge as Hinge,
    Misclassification as Misclassification,
    SquaredError as SquaredError,
)
from .estimators.variational.observables import (
    LocalZ as LocalZ,
    LowRank as LowRank,
    Parity as Parity,
    ScaledParity as ScaledParity,
)
from .estimators.variational.pauli_sum import PauliSum as PauliSum

# Feature maps
from .feature_maps.amplitude import AmplitudeFeatureMap as AmplitudeFeatureMap
from .feature_maps.rotations import AngleFeatureMap as AngleFeatureMap
from .feature_maps.covariant import CovariantFeatureMap as CovariantFeatureMap
from .feature_maps.discrete_log import DiscreteLogFeatureMap as DiscreteLogFeatureMap
from .feature_maps.huang import (
    E1FeatureMap as E1FeatureMap,
    E2FeatureMap as E2FeatureMap,
    HamiltonianFeatureMap as HamiltonianFeatureMap,
)
from .feature_maps.rotations import IQPFeatureMap as IQPFeatureMap
from .feature_maps.packed import PackedFeatureMap as PackedFeatureMap
from .feature_maps.pauli import (
    PauliFeatureMap as PauliFeatureMap,
    ZFeatureMap as ZFeatureMap,
    ZZFeatureMap as ZZFeatureMap,
)
from .feature_maps.rotations import ReuploadingFeatureMap as ReuploadingFeatureMap

# Kernels
from .kernels.fidelity import FidelityKernel as FidelityKernel
from .kernels.gaussian_process import GaussianProcessKernel as GaussianProcessKernel
from .kernels.geometry import geometric_difference as geometric_difference
from .kernels.gram import (
    alignment as alignment,
    concentration as concentration,
    repair_psd as repair_psd,
)
from .kernels.projected import ProjectedKernel as ProjectedKernel
from .kernels.tiles import write_gram as write_gram

# Studies
from .analysis.advantage import advantage as advantage
from .analysis.bounds import bounds as bounds, shots_needed as shots_needed
from .analysis.planning import plan as plan, rank_devices as rank_devices
from .experiments.compare import compare as compare

# Pictures and progress
from .core.pictures import Picture as Picture
from .core.progress import show_progress as show_progress

# Errors
from .core.errors import (
    BackendError as BackendError,
    BudgetError as BudgetError,
    InputError as InputError,
    PluginError as PluginError,
    QfsError as QfsError,
    QfsWarning as QfsWarning,
    TooLargeError as TooLargeError,
    UnsupportedError as UnsupportedError,
)

# What a plugin builds on
from .backends.device import Device as Device
from .backends import (
    Backend as Backend,
    Capabilities as Capabilities,
    ForeignDevice as ForeignDevice,
    NoiseModel as NoiseModel,
    Price as Price,
    Provider as Provider,
    RemoteBackend as RemoteBackend,
)
from .circuits.converters import CircuitConverter as CircuitConverter
from .core.hooks import Lazy as Lazy, hookimpl as hookimpl
from .core.registry import register as register
from .estimators.base import Estimator as Estimator
from .estimators.optimizers import Optimizer as Optimizer
from .estimators.summary import FitSummary as FitSummary
from .estimators.variational.ansatz import Ansatz as Ansatz
from .estimators.variational.losses import Loss as Loss
from .estimators.variational.observables import Observable as Observable
from .estimators.workload import Workload as Workload
from .execution import Executor as Executor, Phase as Phase, Plan as Plan, Work as Work
from .feature_maps import FeatureMap as FeatureMap
from .kernels import Kernel as Kernel
from .mitigation import Mitigation as Mitigation

__version__: str
