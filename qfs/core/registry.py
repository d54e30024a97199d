"""Finds components by name, among everything that plugins offer through the hooks."""

import pkgutil
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any

import pluggy

from qfs.core.errors import InputError, PluginError
from qfs.core.hooks import Hooks, Lazy
from qfs.core.isolation import load, undisturbed
from qfs.core.memory import available_memory, describe_size
from qfs.core.validation import suggestion


@dataclass
class Registry:
    manager: pluggy.PluginManager
    broken: dict[str, str] = field(default_factory=dict)  # plugin name -> why it is disabled
    own: list[object] = field(default_factory=list)  # those that no other process would load


_registry: Registry | None = None
_loading = threading.RLock()


def _current() -> Registry:
    global _registry
    with _loading:
        if _registry is None:
            _registry = Registry(pluggy.PluginManager("qfs"))
            _registry.manager.add_hookspecs(Hooks)
            for point in entry_points(group="qfs"):
                try:
                    with undisturbed():
                        _registry.manager.register(point.load(), point.name)
                except Exception as error:  # a broken plugin disables only itself
                    package = point.dist.name if point.dist else point.name
                    _registry.broken[point.name] = (
                        f"{type(error).__name__}: {error}. Repair it, or remove it with "
                        f"`pip uninstall {package}`."
                    )
        return _registry


def register(plugin: object) -> None:
    """Add a plugin for this process only, without installing it.

    Parameters
    ----------
    plugin : module or object
        Its functions that are marked with ``@qfs.hookimpl`` offer classes by name.
    """
    _current().manager.register(plugin)
    _current().own.append(plugin)


def unregister(plugin: object) -> None:
    _current().manager.unregister(plugin)
    _current().own = [each for each in _current().own if each is not plugin]


def has_own_plugins() -> bool:
    """Whether ``register`` has added any, which a worker process would lack."""
    return bool(_current().own)


def broken_plugins() -> dict[str, str]:
    """The plugins that failed to load, each with the cause and the cure."""
    return dict(_current().broken)


def notify(hook: str, **arguments: Any) -> None:
    getattr(_current().manager.hook, hook)(**arguments)


def ask(hook: str, **arguments: Any) -> Any:
    """The first answer that a plugin gives, or None."""
    return getattr(_current().manager.hook, hook)(**arguments)


def is_observed(hook: str) -> bool:
    return bool(getattr(_current().manager.hook, hook).get_hookimpls())


def _offers(kind: str) -> dict[str, Any]:
    """Each plugin is first asked alone, so that one that fails disables only itself."""
    registry, hook = _current(), f"qfs_{kind}s"
    implementations = getattr(registry.manager.hook, hook).get_hookimpls()
    plain = [each for each in implementations if not (each.wrapper or each.hookwrapper)]
    offers: dict[str, Any] = {}
    owners: dict[str, list[str]] = {}
    failed = []
    for implementation in plain:
        try:
            offered = dict(implementation.function() or {})
        except Exception as error:
            _mark_broken(implementation, error)
            failed.append(implementation.plugin)
            continue
        offers |= offered
        for name in offered:
            owners.setdefault(name, []).append(implementation.plugin_name)
    if wrappers := [each for each in implementations if each not in plain]:
        try:
            wrapped = registry.manager.subset_hook_caller(hook, failed)()
            offers = {name: offer for offered in wrapped for name, offer in offered.items()}
        except Exception as error:
            for wrapper in wrappers:
                _mark_broken(wrapper, error)
    for name, (first, *others) in owners.items():
        if others:
            offers[name] = PluginError(
                f"The plugins {first!r} and {others[0]!r} both offer {name!r}. Uninstall one of "
                "them."
            )
    return offers


def _mark_broken(implementation: pluggy.HookImpl, error: Exception) -> None:
    why = f"{type(error).__name__}: {error}. Repair or uninstall it."
    _current().broken[implementation.plugin_name] = why


def names(kind: str) -> list[str]:
    """The registered names of a kind: backend, feature_map, kernel, estimator, mitigation..."""
    return sorted(_offers(kind))


def lookup(kind: str, name: str, hint: str = "") -> Any:
    """The class registered under a name, importing it if need be. ``hint`` is for a wrong name."""
    offers = _offers(kind)
    label = kind.replace("_", " ")
    if name not in offers:
        broken = "".join(
            f" The plugin {plugin!r} failed to load: {why}"
            for plugin, why in broken_plugins().items()
        )
        advice = f"{suggestion(name, offers)} {hint}".strip()
        raise InputError(f"Unknown {label} {name!r}. {advice}{broken}")
    offer = offers[name]
    if isinstance(offer, PluginError):
        raise offer
    if not isinstance(offer, Lazy):
        return offer
    # qfs's own modules bring only SciPy and scikit-learn, which the program shares with them.
    resolve = pkgutil.resolve_name if offer.target.startswith("qfs.") else load
    try:
        return resolve(offer.target)
    except PluginError:
        raise
    except Exception as error:
        cure = offer.cure
        if (free := available_memory()) < 2**29:  # too little to map a large library
            cure = f"Only {describe_size(free)} of memory is free. Raise the limit on it."
        raise PluginError(
            f"The {label} {name!r} cannot be loaded ({type(error).__name__}: {error}). {cure}"
        ) from error


def available(kind: str) -> dict[str, Any]:
    """Every class of a kind that can be loaded, by name."""
    classes = {}
    for name in names(kind):
        with suppress(PluginError):
            classes[name] = lookup(kind, name)
    return classes


def name_of(kind: str, cls: type) -> str:
    """The name under which a class is registered, which is how saved files refer to it."""
    for name, offer in _offers(kind).items():
        if isinstance(offer, Lazy):
            if offer.target.endswith(f":{cls.__name__}") and lookup(kind, name) is cls:
                return name
        elif offer is cls:
            return name
    raise InputError(
        f"{cls.__name__} is not registered, so a config or saved model cannot name it. "
        f"Return it from a `qfs_{kind}s` hook, in an installed plugin or through qfs.register()."
    )
