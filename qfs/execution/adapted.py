"""Gives a plain ``Backend`` the defaults of a remote one."""

from typing import Any

from qfs.backends import Backend, Capabilities
from qfs.backends.remote import Answer, RemoteBackend
from qfs.circuits import Batch, Result


class Adapted(RemoteBackend):
    """``inner`` has just ``submit`` and ``fetch``, or is paid and answers at once from ``run``."""

    def __init__(self, inner: Backend) -> None:
        self.inner: Any = inner
        self.name, self.options = inner.name, inner.options

    @property
    def capabilities(self) -> Capabilities:
        return self.inner.capabilities

    def submit(self, batch: Batch, tag: str) -> str:
        return self.inner.submit(batch, tag)

    def fetch(self, handle: str) -> Result | Answer | None:
        return self.inner.fetch(handle)

    def run(self, batch: Batch) -> Result:
        return self.inner.run(batch)
