"""The SDK versions that each backend needs.

Other vendors' providers hold Qiskit and Aer back, so only IBM's devices and their snapshots ask for
the versions of the extra ``qiskit``.
"""

from qfs.backends.sdk import require_supported, require_version
from qfs.core.isolation import load
from qfs_qiskit import CURE


def require_qiskit() -> None:
    require_supported("qiskit", cure=CURE, wanted=">=2.1,<3")


def require_aer() -> None:
    require_qiskit()
    # Aer's GPU build is another package with the same module.
    require_version("qiskit-aer", load("qiskit_aer:__version__"), cure=CURE, wanted=">=0.17,<0.19")


def require_runtime() -> None:
    require_supported("qiskit", cure=CURE)
    require_aer()
    require_supported("qiskit-ibm-runtime", cure=CURE)
