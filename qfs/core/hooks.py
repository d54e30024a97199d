"""The hooks through which every part of qfs, built in or not, makes itself known.

A plugin is a module listed under the entry point group ``qfs``. Each registration hook returns
a mapping from the name used in configs to a class, or to a :class:`Lazy` reference to one.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("qfs")
hookimpl = pluggy.HookimplMarker("qfs")


@dataclass(frozen=True)
class Lazy:
    """A class that a hook offers by name, and that is imported only on first use.

    Parameters
    ----------
    target : str
        Where it is, as "module:attribute".
    cure : str, default="Reinstall the package that provides it."
        What to tell the user if the import fails.

    Examples
    --------
    >>> import qfs
    >>> @qfs.hookimpl
    ... def qfs_backends():
    ...     return {"acme": qfs.Lazy("acme_qfs.backend:AcmeBackend", "Run: pip install acme-sdk")}
    """

    target: str
    cure: str = "Reinstall the package that provides it."


Offer = Mapping[str, Any]


class Hooks:
    @hookspec
    def qfs_backends(self) -> Offer | None:
        """``Backend`` classes, by the part of a backend's name before the first colon."""

    @hookspec
    def qfs_feature_maps(self) -> Offer | None:
        """``FeatureMap`` classes."""

    @hookspec
    def qfs_kernels(self) -> Offer | None:
        """``Kernel`` classes."""

    @hookspec
    def qfs_estimators(self) -> Offer | None:
        """``Estimator`` classes."""

    @hookspec
    def qfs_ansatz_circuits(self) -> Offer | None:
        """``Ansatz`` classes."""

    @hookspec
    def qfs_observables(self) -> Offer | None:
        """``Observable`` classes."""

    @hookspec
    def qfs_loss_functions(self) -> Offer | None:
        """``Loss`` classes."""

    @hookspec
    def qfs_optimizers(self) -> Offer | None:
        """``Optimizer`` classes."""

    @hookspec
    def qfs_mitigations(self) -> Offer | None:
        """``Mitigation`` classes."""

    @hookspec
    def qfs_circuit_converters(self) -> Offer | None:
        """``CircuitConverter`` classes, by the name of the SDK whose circuits they convert."""

    @hookspec
    def qfs_adapters(self) -> Offer | None:
        """``Adapter`` classes, by the name of the SDK whose device objects they make backends."""

    @hookspec(firstresult=True)
    def qfs_read_device(self, source: Any) -> Any:
        """The ``Device`` for a vendor's JSON record or device object; None if it is another's."""

    @hookspec
    def qfs_observe_batch(self, backend: Any, batch: Any, result: Any) -> None:
        """Called with each batch that a backend has run, and its result."""
