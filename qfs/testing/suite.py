"""Runs the checks on one backend and reports what each found."""

import traceback
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from inspect import isfunction
from typing import Literal

from qfs.core.errors import InputError
from qfs.core.validation import suggestion
from qfs.execution import BackendLike
from qfs.testing import circuit_checks, claim_checks, shot_checks
from qfs.testing.tester import Mismatch, NotApplicable, Tester

# Each public function of these modules is a check. Its docstring states the rule, and opens the
# message when it fails.
CHECKS: dict[str, Callable[[Tester], None]] = {
    name: check
    for module in (circuit_checks, claim_checks, shot_checks)
    for name, check in vars(module).items()
    if isfunction(check) and check.__module__ == module.__name__ and not name.startswith("_")
}


class ConformanceError(AssertionError):
    """A backend failed the suite. The message lists every failed check."""


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["passed", "failed", "skipped"]
    detail: str = ""


@dataclass(frozen=True, repr=False)
class Report:
    backend: str
    findings: tuple[Finding, ...]

    @property
    def failures(self) -> dict[str, str]:
        """What went wrong, by the name of the check."""
        return {found.check: found.detail for found in self.findings if found.status == "failed"}

    def __repr__(self) -> str:
        counts = Counter(found.status for found in self.findings)
        lines = [f"{self.backend}: " + ", ".join(f"{counts[s]} {s}" for s in sorted(counts))]
        lines += [
            f"  {found.status} {found.check}: {found.detail}"
            for found in self.findings
            if found.status != "passed"
        ]
        return "\n".join(lines)


def examine(
    backend: BackendLike,
    only: str | Iterable[str] | None = None,
    *,
    tolerance: float = 1e-10,
    noise_allowance: float = 0.25,
) -> Report:
    """As :func:`check_backend`, but failures are only reported."""
    names = [only] if isinstance(only, str) else list(CHECKS if only is None else only)
    for name in names:
        if name not in CHECKS:
            raise InputError(f"Unknown check {name!r}. {suggestion(name, CHECKS)}")
    tester = Tester(backend, tolerance, noise_allowance)
    return Report(tester.backend.name, tuple(_finding(name, tester) for name in names))


def check_backend(
    backend: BackendLike,
    only: str | Iterable[str] | None = None,
    *,
    tolerance: float = 1e-10,
    noise_allowance: float = 0.25,
) -> Report:
    """Raise :class:`ConformanceError` unless the backend does all that it claims.

    Circuits take the same way as a model's, so a paid backend needs a ``budget`` and keeps to it.
    Sampled results are judged by their exact distributions: a sound backend fails by chance in
    fewer than one run in 100,000, and a seeded one gives the same report every time.

    Parameters
    ----------
    backend : str, mapping or Backend
        What ``backend=`` takes. ``shots`` (by default 1,000) applies to the sampled checks.
    only : str or iterable of str, optional
        Names out of ``CHECKS``.
    tolerance : float
        The largest error of an exact value. A simulator in single precision needs about 1e-5.
    noise_allowance : float
        For a backend that claims to be noisy: how far, in total variation distance, the outcomes
        of a short circuit may lie from the ideal ones.

    Examples
    --------
    >>> check_backend("reference", only=["bit_order", "seeds"])
    reference: 2 passed
    """
    report = examine(backend, only, tolerance=tolerance, noise_allowance=noise_allowance)
    if report.failures:
        raise ConformanceError(repr(report))
    return report


def _finding(name: str, tester: Tester) -> Finding:
    check = CHECKS[name]
    try:
        check(tester)
    except NotApplicable as reason:
        return Finding(name, "skipped", str(reason))
    except Mismatch as mismatch:
        return Finding(name, "failed", f"{check.__doc__} {mismatch}")
    except Exception as error:  # one crash must not hide what the other checks find
        where = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__} at {where.filename}:{where.lineno}: {error}"
        return Finding(name, "failed", f"{check.__doc__} {cause}")
    return Finding(name, "passed")
