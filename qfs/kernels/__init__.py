"""Quantum kernels, and the algebra of Gram matrices.

``base`` is the interface. ``fidelity`` compares rows through ``overlap_tests`` or ``statevector``,
and tolerates bit flips through ``histograms``. ``projected`` compares Bloch vectors, which
``shadows`` can measure. ``cache`` remembers training matrices, ``tiles`` writes large ones to disk,
and ``gaussian_process`` adapts a kernel to scikit-learn's processes. ``gram`` and ``geometry``
analyze matrices, and run no circuits.
"""

from qfs.kernels.base import Kernel

__all__ = ["Kernel"]
