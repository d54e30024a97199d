"""The errors that qfs raises on purpose. Each message names the cause and the cure."""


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
