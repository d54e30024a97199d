"""Checks that a vendor's SDK is a version that qfs supports."""

from importlib import metadata

from packaging.requirements import Requirement

from qfs.core.errors import PluginError


def require_supported(name: str, *, cure: str) -> None:
    """Refuse a package that is missing or of the wrong version, without importing it."""
    try:
        installed = metadata.version(name)
    except metadata.PackageNotFoundError:
        raise PluginError(f"The package {name} is not installed. {cure}") from None
    require_version(name, installed, cure=cure)


def require_version(name: str, installed: str, *, cure: str) -> None:
    """Refuse a version outside the range that this project's own metadata asks for."""
    for wanted in map(Requirement, metadata.requires("quantum-feature-spaces") or ()):
        if wanted.name == name and not wanted.specifier.contains(installed, prereleases=True):
            raise PluginError(
                f"{name} {installed} is installed, but qfs supports only "
                f"{name}{wanted.specifier}. {cure}"
            )
