"""The classical model that ours is set beside: the same estimator, on a Gaussian kernel."""

from dataclasses import replace
from typing import Any, Self

from sklearn.metrics.pairwise import rbf_kernel

from qfs.circuits import Result
from qfs.estimators.base import Estimator
from qfs.estimators.candidates import Candidate
from qfs.estimators.inputs import TrainingData
from qfs.estimators.kernel.model import KernelModel
from qfs.estimators.kernel.one_class import OneClassQSVM
from qfs.estimators.kernel.qsvc import QSVC
from qfs.estimators.kernel.regressors import QSVR
from qfs.estimators.preparation import Preparation
from qfs.evaluation.targets import Task
from qfs.execution import Executor
from qfs.feature_maps.packed import BANDWIDTHS, NARROW_BANDWIDTHS, PackedFeatureMap
from qfs.kernels import Kernel


class GaussianKernel(Kernel):
    """exp(-|x - y|^2 / 4). It runs no circuit, and its feature map is not used."""

    def compare(self, left: Result, right: Result | None, executor: Executor) -> Result:
        return Result(rbf_kernel(left.values, right and right.values, gamma=0.25))


class _OnAllColumns(KernelModel):
    def _candidates(self, data: TrainingData, checked: Self, executor: Executor) -> list[Candidate]:
        scaling = Preparation.standardizing(data.X)
        values = BANDWIDTHS + NARROW_BANDWIDTHS
        return [Candidate(PackedFeatureMap(), replace(scaling, bandwidth=b)) for b in values]


class GaussianSVC(_OnAllColumns, QSVC):
    """An RBF SVM with the search, calibration and landmarks of ``QSVC``."""


class GaussianSVR(_OnAllColumns, QSVR):
    """An RBF SVM with the search and landmarks of ``QSVR``."""


class GaussianOneClass(OneClassQSVM, _OnAllColumns):
    """A one-class RBF SVM with the bandwidth rule and landmarks of ``OneClassQSVM``."""


def baseline_for(model: Estimator, task: Task) -> KernelModel:
    """An unfitted RBF SVM with the model's class weights, score, nu and seed, if it has them."""
    stated = model.get_params(deep=False)
    if isinstance(model, OneClassQSVM):
        return GaussianOneClass(GaussianKernel(), model.nu, random_state=model.random_state)
    shared: dict[str, Any] = {name: stated.get(name) for name in ("scoring", "random_state")}
    if task == "regression":
        return GaussianSVR(GaussianKernel(), **shared)
    return GaussianSVC(GaussianKernel(), class_weight=stated.get("class_weight"), **shared)
