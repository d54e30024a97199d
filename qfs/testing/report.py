"""What the suite found."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from qfs.core.display import Displayed, Folded, Heading, Part
from qfs.core.markup import Table


class ConformanceError(AssertionError):
    """A backend failed the suite. The message lists every failed check."""


@dataclass(frozen=True)
class Finding:
    """How one check ended.

    Attributes
    ----------
    check : str
        Its name in ``CHECKS``.
    status : {"passed", "failed", "skipped"}
    detail : str
        What went wrong, or why it was skipped.
    """

    check: str
    status: Literal["passed", "failed", "skipped"]
    detail: str = ""


@dataclass(frozen=True, repr=False)
class Report(Displayed):
    """What the conformance suite found. Print it for the details.

    Attributes
    ----------
    backend : str
        The backend's name.
    findings : tuple of Finding
        One for each check.
    """

    backend: str
    findings: tuple[Finding, ...]

    @property
    def failures(self) -> dict[str, str]:
        """What went wrong, by the name of the check."""
        return {found.check: found.detail for found in self.findings if found.status == "failed"}

    def _headline(self) -> str:
        counts = Counter(found.status for found in self.findings)
        return f"{self.backend}: " + ", ".join(f"{counts[s]} {s}" for s in sorted(counts))

    def _parts(self) -> Iterator[Part]:
        yield Heading(self._headline())
        alike: dict[tuple[str, str], list[str]] = {}
        for found in self.findings:
            if found.detail:
                alike.setdefault((found.status, found.detail), []).append(found.check)
        for (status, detail), checks in sorted(alike.items(), key=lambda item: item[0][0]):
            yield f"  {status} {', '.join(checks)}: {detail}"
        rows = [[found.check, found.status] for found in self.findings]
        yield Folded("Every check", Table(["check", "result"], rows, left=2))
