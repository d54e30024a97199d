"""Names a study's fits by all that decides them, so that a stored one is never stale."""

import dis
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from importlib import import_module
from importlib.metadata import PackageNotFoundError, requires, version
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from packaging.requirements import Requirement

from qfs.analysis.planning.settling import without_private_settings
from qfs.backends import Backend
from qfs.core.component import Settings
from qfs.core.contents import content_digest, names_in
from qfs.core.digest import digest
from qfs.core.errors import InputError
from qfs.estimators.base import Estimator
from qfs.execution import Executor
from qfs.experiments.data import Split

_OPAQUE = "opaque-"
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def key_of(*parts: object) -> str:
    is_opaque = any(isinstance(part, str) and not is_lasting(part) for part in parts)
    return (_OPAQUE if is_opaque else "") + digest(*parts)


def is_lasting(key: str) -> bool:
    """False where something could not be looked into. Such a key holds in this study alone."""
    return not key.startswith(_OPAQUE)


def split_key(split: Split) -> str:
    rows = split.X_train, split.y_train, split.X_test, split.y_test, split.groups_train
    arrays = (a if a is None or a.dtype != object else a.tolist() for a in rows)
    return digest(*arrays, split.task, split.known_names, _versions("scikit-learn"))


def model_key(model: Estimator) -> str:
    """Without its backend and its seed."""
    stated = without_private_settings(model).get_params(deep=False)
    settings = model.checked_arguments(stated | {"backend": None, "random_state": None})
    return fingerprint([type(model), settings])


def backend_key(executor: Executor) -> str:
    """A simulator is known by the calibration that it imitates too, and a machine is not."""
    backend, name = executor.backend, executor.settings.name
    try:
        parts: list[Any] = [executor.identity.key(executor.seed)]
    except InputError:
        return _OPAQUE + uuid.uuid4().hex
    if executor.capabilities.journaled:
        return key_of(*parts)
    parts += [backend.description and backend.description.to_config()]
    parts += [fingerprint(executor.settings.mitigations_in_order)]
    if isinstance(name, Backend):
        return key_of(*parts, fingerprint(backend))
    module = sys.modules[type(backend).__module__]
    return key_of(*parts, _source(module), _versions(*_packages_of(backend.name.split(":")[0])))


def fingerprint(value: Any, within: tuple[type, ...] = ()) -> str:
    """A library's code is known by its version, and a user's own by what it does and reads."""
    names: set[str] = set()  # all that the user's functions have named so far
    visited: set[Any] = set()

    def summary(item: Any) -> Any:
        if isinstance(item, ModuleType):
            if _is_library(item):
                return item.__name__, _version(item)
            read = sorted(name for name in names & vars(item).keys() if (item, name) not in visited)
            visited.update((item, name) for name in read)
            return item.__name__, _source(item), [(name, vars(item)[name]) for name in read]
        if isinstance(item, Settings) and _is_library(sys.modules.get(type(item).__module__)):
            return type(item), item.get_params(deep=False)
        if not isinstance(item, type | FunctionType):
            return None
        module = sys.modules.get(item.__module__)
        if _is_library(module) and (isinstance(item, type) or "<" not in item.__qualname__):
            return item.__module__, item.__qualname__, _version(module)
        if isinstance(item, FunctionType):
            if item in visited or _is_library(module):
                return None
            visited.add(item)
            names.update(names_in(item.__code__))
            return item, [*_own_imports(item.__code__, item.__globals__.get("__package__"))]
        if item in within:
            return item.__name__
        if not is_lasting(code := fingerprint([item.__bases__, _body(item)], (*within, item))):
            raise ValueError("Its code reads something that cannot be looked into.")
        return item.__name__, code

    return content_digest(value, summary) or _OPAQUE + uuid.uuid4().hex


def _own_imports(code: CodeType, package: str | None) -> Iterator[ModuleType]:
    """The user's modules that a function imports only once it runs."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, parts, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            name = resolve_name("." * level.argval + step.argval, package)
            if (spec := find_spec(name.split(".")[0])) is None:
                continue
            files = [spec.origin] if spec.has_location else spec.submodule_search_locations
            if not _is_library_file(spec.name, next(iter(files or ()), None)):
                __import__(name, fromlist=parts.argval)
                yield from (import_module(spec.name), import_module(name))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _own_imports(inner, package)


def _body(cls: type) -> list[tuple[str, Any]]:
    """A class's methods and constants, without what Python and pydantic have put there."""
    body = []
    for name, member in vars(cls).items():
        if isinstance(member, property | cached_property):
            member = member.fget if isinstance(member, property) else member.func
        member = getattr(member, "__func__", member)
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_", "model_")):
            body.append((name, member))
    return sorted(body, key=lambda each: each[0])


def _is_library(module: ModuleType | None) -> bool:
    if module is None or module.__name__ == "__main__":
        return False
    # A folder without __init__.py is a package with no file.
    file = getattr(module, "__file__", None) or next(iter(vars(module).get("__path__", ())), None)
    return _is_library_file(module.__name__, file)


def _is_library_file(name: str, file: str | None) -> bool:
    if file is None or name.split(".")[0] == "qfs":
        return True
    return file.startswith(_LIBRARIES) or "site-packages" in file


@cache
def _version(module: Any) -> str:
    return str(getattr(sys.modules.get(module.__name__.split(".")[0]), "__version__", None))


def _source(module: ModuleType) -> str | None:
    file = Path(getattr(module, "__file__", None) or "")
    return digest(file.read_bytes()) if file.is_file() else None


def _packages_of(extra: str) -> list[str]:
    needs = map(Requirement, requires("quantum-feature-spaces") or ())
    return [each.name for each in needs if each.marker and each.marker.evaluate({"extra": extra})]


@cache
def _versions(*packages: str) -> dict[str, str]:
    found = {}
    for name in ("quantum-feature-spaces", *packages):
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
