"""Keeps credentials out of what qfs stores and says."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

_SECRET_NAME = re.compile(
    r"token|secret|passw|credential|auth|(api|access|private).?key|^key$", re.I
)
_LABELLED_SECRET = re.compile(
    r"(\bbearer\s+|\bapi.?key[\s=:]+|(?:credential|signature|token|password)=|://[^/\s:@]+:(?=\S+@))"
    r"[^\s,&'\"@]{8,}",
    re.I,
)


def without_secrets(options: Any) -> Any:
    """
    >>> without_secrets({"wires": 2, "api_key": "hunter2", "login": {"token": "x", "user": "me"}})
    {'wires': 2, 'login': {'user': 'me'}}
    """
    if isinstance(options, Mapping):
        return {
            k: without_secrets(v) for k, v in options.items() if not _SECRET_NAME.search(str(k))
        }
    return [without_secrets(item) for item in options] if isinstance(options, list) else options


def secrets_in(options: Mapping[str, Any]) -> list[str]:
    """The texts that :func:`without_secrets` would leave out."""
    found = []
    for name, value in options.items():
        if isinstance(value, Mapping):
            found += secrets_in(value)
        elif isinstance(value, str) and _SECRET_NAME.search(str(name)):
            found.append(value)
    return found


def redacted(text: str, secrets: Iterable[str | None] = ()) -> str:
    """
    >>> redacted("401 for Bearer eyJhbGciOi.x and key hunter2", ["hunter2"])
    '401 for Bearer *** and key ***'
    """
    for secret in filter(None, secrets):
        text = text.replace(secret, "***")
    return _LABELLED_SECRET.sub(r"\1***", text)
