"""Calls on a backend whose errors are fit to be shown and stored."""

from collections.abc import Iterator
from contextlib import contextmanager

from qfs.backends.base import Backend
from qfs.core.errors import BackendError, QfsError
from qfs.core.secrets import redacted, secrets_in


def without_credentials(backend: Backend, text: str) -> str:
    return redacted(text, [*backend.secrets(), *secrets_in(backend.options.to_config())])


@contextmanager
def asking(backend: Backend, to: str) -> Iterator[None]:
    """A service may echo a request's headers, so its errors lose their text's secrets."""
    try:
        yield
    except QfsError as error:
        raise type(error)(without_credentials(backend, str(error))) from None
    except Exception as error:
        cause = without_credentials(backend, f"{type(error).__name__}: {error}")
        raise BackendError(f"Could not {to} on {backend.name!r} ({cause}).") from None
