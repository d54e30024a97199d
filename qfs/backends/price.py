"""What a job costs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Price:
    """QPU seconds and US dollars. None means unknown, which is not the same as free."""

    seconds: float | None = None
    usd: float | None = None
