"""Keeps credentials out of what qfs stores and says."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from qfs.core.errors import QfsError

_SECRET_NAME = re.compile(
    r"token|secret|passw|credential|auth|(api|access|private).?key|(^|[_.-])key$", re.I
)
_CREDENTIAL_NAME = re.compile(
    r"(token|secret|passw(or)?d|credentials?|auth(orization)?|(api|access|private|secret).?key)$",
    re.I,
)
_LABELLED_SECRET = re.compile(
    r"(\bbearer\s+|\bapi.?key[\s=:]+|(?:credential|signature|token|password)=)[^\s,&'\"@]{8,}", re.I
)
_PASSWORD_IN_A_URL = re.compile(r"(://[^/\s:@]*:)[^/\s]+(?=@)")


def is_secret_name(name: object) -> bool:
    return bool(_SECRET_NAME.search(str(name)))


def is_surely_secret_name(name: object) -> bool:
    """True of "api_key". "calibration_key" and "author" are hidden too, but only to be safe."""
    return bool(_CREDENTIAL_NAME.search(str(name)))


def without_secrets(options: Any) -> Any:
    """
    >>> without_secrets({"wires": 2, "api_key": "hunter2", "login": {"token": "x", "user": "me"}})
    {'wires': 2, 'login': {'user': 'me'}}
    >>> without_secrets({"client_key": "x", "hosts": ["http://me:pw@127.0.0.1/?token=12345678"]})
    {'hosts': ['http://me:***@127.0.0.1/?token=***']}
    """
    if isinstance(options, Mapping):
        return {k: without_secrets(v) for k, v in options.items() if not is_secret_name(k)}
    if isinstance(options, list | tuple):
        return [without_secrets(item) for item in options]
    return redacted(options) if isinstance(options, str) else options


def secrets_in(options: Any, named_secret: bool = False) -> list[str]:
    """The texts that :func:`without_secrets` would leave out.

    >>> secrets_in({"user": "me", "auth": {"pin": "1234"}, "hosts": [{"token": "x"}]})
    ['1234', 'x']
    """
    if isinstance(options, Mapping):
        inner = [(v, named_secret or is_secret_name(k)) for k, v in options.items()]
    elif isinstance(options, list | tuple):
        inner = [(item, named_secret) for item in options]
    else:
        return [options] if named_secret and isinstance(options, str) else []
    return [secret for pair in inner for secret in secrets_in(*pair)]


def redacted(text: str, secrets: Iterable[str | None] = ()) -> str:
    """
    >>> redacted("401 for Bearer eyJhbGciOi.x and key hunter2", ["hunter2"])
    '401 for Bearer *** and key ***'
    """
    for secret in filter(None, secrets):
        text = text.replace(secret, "***")
    return _LABELLED_SECRET.sub(r"\1***", _PASSWORD_IN_A_URL.sub(r"\1***", text))


class _Discreet(dict[str, Any]):
    def __repr__(self) -> str:
        return redacted(super().__repr__(), map(repr, secrets_in(self)))


def discreet(options: Any) -> Any:
    """Equal options, whose ``repr`` blanks out their credentials.

    >>> discreet({"user": "me", "token": "hunter2"})
    {'user': 'me', 'token': ***}
    """
    has_secret = isinstance(options, dict) and secrets_in(options)
    return _Discreet(options) if has_secret else options


def cause_of(error: Exception, options: Any) -> str:
    """Why a backend with these options failed, fit to be shown and stored.

    >>> cause_of(KeyError("hunter2"), {"token": "hunter2"})
    "KeyError: '***'"
    """
    cause = str(error) if isinstance(error, QfsError) else f"{type(error).__name__}: {error}"
    return redacted(cause, secrets_in(options))
