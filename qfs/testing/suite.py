"""The ways to call the suite."""

import logging
from collections.abc import Iterable

from qfs.core.docstrings import documented
from qfs.core.errors import BackendError
from qfs.execution import BackendLike, Cost, Plan
from qfs.execution.budget import Ask
from qfs.execution.cost import amount
from qfs.testing.examination import Examination
from qfs.testing.report import ConformanceError, Report
from qfs.testing.tester import Tester


@documented()
def check_backend(
    backend: BackendLike,
    only: str | Iterable[str] | None = None,
    *,
    tolerance: float = 1e-10,
    noise_allowance: float | None = None,
) -> Report:
    """Raise :class:`ConformanceError` unless the backend does all that it claims.

    Circuits take the same way as a model's, and are always run afresh. So a paid backend needs a
    ``budget``; the suite logs its cost first, and sends nothing if that is more. Sampled results
    are judged by their distributions: a sound backend fails by chance in fewer than one run in
    100,000, and a seeded, local one gives the same report every time.

    Parameters
    ----------
    backend : str, mapping, Backend or an SDK's device
        What ``backend=`` takes. ``shots`` (by default 1,000) applies to the sampled checks.
    only : str or iterable of str, default=None
        The checks to run, by their names in ``CHECKS``. None is all.
    tolerance : float, default=1e-10
        The largest error of an exact value. A simulator in single precision needs about 1e-5.
    noise_allowance : float, default=None
        For a backend that claims to be noisy: how far, in total variation distance, a circuit's
        outcomes may lie from the ideal ones. By default that follows from the errors that the
        backend states for the circuit's gates and qubits, and is 0.25 if it states none.

    Returns
    -------
    Report

    Examples
    --------
    >>> import qfs
    >>> qfs.testing.check_backend("reference", only=["bit_order", "seeds"])
    <Report: reference: 2 passed>
    """
    report = examine(backend, only, tolerance=tolerance, noise_allowance=noise_allowance)
    if report.failures:
        raise ConformanceError(str(report))
    return report


def _log_cost(backend: str, cost: Cost) -> None:
    stated = [unit for unit in ("shots", "seconds", "usd") if vars(cost)[unit] is not None]
    amounts = ", ".join(amount(unit, vars(cost)[unit]) for unit in stated)
    logging.getLogger("qfs").warning(
        "The conformance suite sends %s job(s) to %s: %s.", f"{cost.jobs:,}", backend, amounts
    )


@documented(check_backend)
def examine(
    backend: BackendLike,
    only: str | Iterable[str] | None = None,
    *,
    tolerance: float = 1e-10,
    noise_allowance: float | None = None,
    ask: Ask | None = None,
) -> Report:
    """Run the same checks as :func:`check_backend`, but only report any failures.

    Parameters
    ----------
    ask : callable, default=None
        It gets the backend's name and a ``Cost`` before a paid device gets its first job, and
        raises to refuse. None logs the cost.

    Examples
    --------
    >>> import qfs
    >>> qfs.testing.examine("reference", only="bit_order").failures
    {}
    """
    return Examination(Tester(backend, tolerance, noise_allowance, ask or _log_cost), only).report()


@documented(check_backend)
def plan(backend: BackendLike, only: str | Iterable[str] | None = None) -> Plan:
    """Price the conformance suite. No job is sent, and no budget is needed.

    Returns
    -------
    Plan
        What the suite would run and cost, with a phase for each check.

    Examples
    --------
    >>> import qfs
    >>> qfs.testing.plan({"name": "reference", "shots": 500}, only="bit_order").shots
    3000
    """
    examination = Examination(Tester(backend, only_plans=True), only)
    for found in examination.findings.values():
        if found.status == "failed":
            raise BackendError(f"The check `{found.check}` fails before any job. {found.detail}")
    return examination.plan
