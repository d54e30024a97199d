"""Checks that a vendor's SDK is a version that qfs supports."""

from functools import cache
from importlib import metadata

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from qfs.core.errors import PluginError


def require_supported(name: str, *, cure: str, wanted: str | None = None) -> None:
    """Refuse a package that is missing or of the wrong version, without importing it."""
    try:
        installed = metadata.version(name)
    except metadata.PackageNotFoundError:
        raise PluginError(f"The package {name} is not installed. {cure}") from None
    require_version(name, installed, cure=cure, wanted=wanted)


def require_version(name: str, installed: str, *, cure: str, wanted: str | None = None) -> None:
    """Refuse a version outside ``wanted``, by default the range in this project's own metadata."""
    supported = _declared(name) if wanted is None else SpecifierSet(wanted)
    if not supported.contains(installed, prereleases=True):
        raise PluginError(
            f"{name} {installed} is installed, but qfs supports only {name}{supported}. {cure}"
        )


@cache
def _declared(name: str) -> SpecifierSet:
    declared = map(Requirement, metadata.requires("quantum-feature-spaces") or ())
    return next((each.specifier for each in declared if each.name == name), SpecifierSet())
