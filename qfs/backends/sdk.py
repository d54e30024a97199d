"""Checks that a vendor's SDK is a version that qfs supports."""

from importlib import metadata

from packaging.requirements import Requirement

from qfs.core.errors import PluginError


def require_supported(*distributions: str, cure: str) -> None:
    """Refuse a version outside the range that this project's own metadata asks for."""
    for requirement in map(Requirement, metadata.requires("quantum-feature-spaces") or ()):
        if requirement.name not in distributions:
            continue
        installed = metadata.version(requirement.name)
        if not requirement.specifier.contains(installed, prereleases=True):
            raise PluginError(
                f"{requirement.name} {installed} is installed, but qfs supports only "
                f"{requirement.name}{requirement.specifier}. {cure}"
            )
