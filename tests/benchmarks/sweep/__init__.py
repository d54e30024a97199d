"""One sweep over every feature, each timed beside its floor or its fastest peer.

Each module here has functions named ``time_*`` that yield ``Line``s. ``_timing`` has the clock,
and ``_inputs`` draws new rows for every call, since qfs remembers the matrices that it has made.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Line:
    """``work`` cost qfs ``ours``, where ``beside`` cost ``theirs``."""

    work: str
    ours: float
    beside: str
    theirs: float
    at_most: float  # the aim for ours / theirs: 0.2 means five times as fast
    unit: str = "s"

    @property
    def ratio(self):
        return self.ours / self.theirs

    @classmethod
    def beside_fastest(cls, work, ours, peers, at_most):
        """``peers`` holds each one's seconds by its name."""
        name = min(peers, key=peers.get)
        return cls(work, ours, name, peers[name], at_most)
