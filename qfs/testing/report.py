"""What the suite found."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal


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
        alike: dict[tuple[str, str], list[str]] = {}
        for found in self.findings:
            if found.detail:
                alike.setdefault((found.status, found.detail), []).append(found.check)
        lines += [
            f"  {status} {', '.join(checks)}: {detail}"
            for (status, detail), checks in sorted(alike.items(), key=lambda item: item[0][0])
        ]
        return "\n".join(lines)
