"""Settings that adjust an estimator's default part, such as ``{"feature_map": {"reps": 3}}``.

For a kernel or a feature map, such a mapping stays a mapping on the estimator. An object could not
say that its map is still the default, the only one for which columns are repeated to fill qubits.
"""

from collections.abc import Mapping
from typing import Any

from qfs.core.component import Component
from qfs.feature_maps import FeatureMap
from qfs.kernels import Kernel


def _names_no_type(stated: Any) -> bool:
    return isinstance(stated, Mapping) and "type" not in stated


def completed(stated: Any, default: Any) -> Any:
    """``stated``, with the default's type and settings wherever a mapping names no type."""
    if not isinstance(default, Component) or not _names_no_type(stated):
        return stated
    inner = default.get_params(deep=False)
    return default.to_config() | {k: completed(v, inner.get(k)) for k, v in stated.items()}


def keeps_default(stated: Any, default: Component) -> bool:
    """Whether ``stated`` replaces neither the default nor any part inside it."""
    if not _names_no_type(stated):
        return stated is None
    parts = default.get_params(deep=False).items()
    return all(keeps_default(stated.get(k), v) for k, v in parts if isinstance(v, Component))


def replaces_a_part(params: Mapping[str, Any], whole: Any) -> bool:
    """Whether ``set_params`` states a part of ``whole``, other than what ``get_params`` reports."""
    parts = whole.get_params(deep=False)
    stated = {k: v for k, v in params.items() if not isinstance(v, Component) or v != parts.get(k)}
    return isinstance(whole, Component) and not keeps_default(stated, whole)


def restated(stated: Any, checked: Any, default: Any) -> Any:
    """What replaces ``stated``: ``checked``, or its changes if it still has the default map."""
    if not isinstance(default, Kernel | FeatureMap) or not keeps_default(stated, default):
        return checked
    changes = _changes(checked, default)
    return changes if keeps_default(changes, default) else checked


def _changes(value: Any, default: Any) -> Any:
    if not isinstance(default, Component) or type(value) is not type(default):
        return value
    before, after = default.get_params(deep=False), value.get_params(deep=False)
    return {k: _changes(v, before[k]) for k, v in after.items() if v != before[k]}
