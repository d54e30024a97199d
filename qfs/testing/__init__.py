"""The conformance suite: ``qfs.testing.check_backend("vendor:device")``.

It needs no test framework. From a shell, run ``python -m qfs.testing vendor:device``. The files
``*_checks`` state probes for a ``tester``; an ``examination`` prices and runs them. ``judging`` and
``stated_noise`` say how close an answer must come, and ``jobs`` handles a queue's jobs singly,
here or ``elsewhere``.
"""

from qfs.testing.examination import CHECKS
from qfs.testing.report import ConformanceError, Finding, Report
from qfs.testing.suite import check_backend, examine, plan

__all__ = ["CHECKS", "ConformanceError", "Finding", "Report", "check_backend", "examine", "plan"]
