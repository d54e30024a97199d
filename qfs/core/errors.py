"""The errors that qfs raises on purpose. Each message names the cause and the cure."""

import re
import sys
import warnings


class QfsError(Exception):
    """A failure the user can act on. The command line prints it without a traceback."""


class InputError(QfsError, ValueError):
    """Data, a setting or a file is wrong."""


class UnsupportedError(InputError):
    """The backend cannot do what was asked of it."""


class TooLargeError(InputError):
    """The work would not fit in memory, or passes a stated limit."""


class BudgetError(InputError):
    """The work is not paid for: there is no budget, too little of it, or no consent."""


class PluginError(QfsError, ImportError):
    """A plugin, or the SDK it needs, is missing or broken."""


class BackendError(QfsError, RuntimeError):
    """A backend failed while running."""


class QfsWarning(UserWarning):
    """Something that bears on how far a result can be trusted. A model's ``notes_`` keep it."""


# A note that begins so only says how a result was simulated, and leaves the user nothing to do.
SIMULATION = "This is a simulation"


def kind_of(note: str) -> str:
    """The note without its figures, which is all that two notes on one matter differ in."""
    return re.sub(r"(?<!\w)-?\d[\d.,e+-]*", "", note)


def warn_of(note: str) -> None:
    if not note.startswith(SIMULATION):
        warn_caller(note, QfsWarning)


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line that called into qfs, however deep the cause lies."""
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("qfs."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
