"""Lets long work report progress without knowing who, if anyone, displays it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Display = Callable[[str, float], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("qfs_progress", default=None)


def track(description: str, total: float) -> AbstractContextManager[Advance]:
    """``with track("Gram matrix", n) as advance:``, then ``advance(done_since_last_call)``."""
    display = _display.get()
    return display(description, total) if display else nullcontext(lambda amount: None)


@contextmanager
def displayed_by(display: Display | None) -> Iterator[None]:
    """Send the progress of the work inside this block to ``display``."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
