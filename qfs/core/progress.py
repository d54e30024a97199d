"""Lets long work report progress without knowing who, if anyone, displays it."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache

from qfs.core.bars import Advance, NotebookBars, TerminalBars, lines
from qfs.core.errors import InputError

Display = Callable[[str, float], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("qfs_progress")
_shown: bool | None = None
_asked_by: int | None = None  # a forked worker inherits the answer, but was not asked


def show_progress(shown: bool | None = True) -> None:
    """Ask for the progress of long work, or silence it, from now on in this process.

    By default it shows in notebooks and at Python's prompt in a terminal, and scripts, other
    threads and worker processes are silent. Bars appear once work has run for a second, and
    vanish when it ends. Where standard error is no terminal, it gets a line every 15 seconds.

    Parameters
    ----------
    shown : bool or None, default=True
        True shows progress in a script too, False never does, and None restores the default.

    Examples
    --------
    >>> import qfs
    >>> qfs.show_progress(False)
    >>> qfs.show_progress(None)
    """
    global _shown, _asked_by
    if shown is not None and not isinstance(shown, bool):
        raise InputError(f"show_progress takes True, False or None, not {shown!r}.")
    _shown, _asked_by = shown, os.getpid()


def track(description: str, total: float) -> AbstractContextManager[Advance]:
    """``with track("Gram matrix", n) as advance:``, then ``advance(done_since_last_call)``."""
    display = _display.get(_by_default)
    return display(description, total) if display else _unseen()


@contextmanager
def displayed_by(display: Display | None) -> Iterator[None]:
    """Send the progress of the work inside this block to ``display``."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def on_standard_error() -> Display:
    return _terminal_bars(os.getpid()) if _has_terminal() else lines


def _by_default(description: str, total: float) -> AbstractContextManager[Advance]:
    is_asked = _shown and _asked_by == os.getpid()
    if _shown is False or (_is_worker() and not is_asked):
        return _unseen()
    ipython = sys.modules.get("IPython")  # where nothing has imported it, there is no notebook
    if hasattr(ipython and ipython.get_ipython(), "kernel"):
        return _notebook_bars(os.getpid())(description, total)
    if is_asked or (hasattr(sys, "ps1") and _has_terminal()):
        return on_standard_error()(description, total)
    return _unseen()


def _unseen() -> AbstractContextManager[Advance]:
    return nullcontext(lambda amount: None)


def _is_worker() -> bool:
    is_main = threading.current_thread() is threading.main_thread()
    return not is_main or multiprocessing.parent_process() is not None


def _has_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


# One of each for a process, so that work within work shares its bars.
@cache
def _terminal_bars(process: int) -> Display:
    return TerminalBars()


@cache
def _notebook_bars(process: int) -> Display:
    return NotebookBars()
