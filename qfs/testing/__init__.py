"""The conformance suite: ``qfs.testing.check_backend("vendor:device")``.

It needs no test framework. From a shell, run ``python -m qfs.testing vendor:device``.
``suite`` runs the checks of circuits, claims and shots, which reach the backend through ``tester``.
"""

from qfs.testing.suite import CHECKS, ConformanceError, Finding, Report, check_backend, examine

__all__ = ["CHECKS", "ConformanceError", "Finding", "Report", "check_backend", "examine"]
