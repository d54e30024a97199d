"""From backend settings to results: compiling, mitigation, chunks and where they run."""

from qfs.execution.executor import Executor, Phase, Usage
from qfs.execution.settings import BackendLike, BackendSettings

__all__ = ["BackendLike", "BackendSettings", "Executor", "Phase", "Usage"]
