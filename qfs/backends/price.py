"""What a job costs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Price:
    """What a job costs. None means unknown, which is not the same as free.

    Attributes
    ----------
    seconds : float or None
        QPU seconds.
    usd : float or None
        US dollars.
    """

    seconds: float | None = None
    usd: float | None = None
