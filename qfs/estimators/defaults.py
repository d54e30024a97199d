"""Settings that adjust an estimator's default part, such as ``{"feature_map": {"reps": 3}}``.

For a kernel or a feature map, such a mapping stays a mapping on the estimator. An object could not
say that its map is still the default, the only one for which columns are repeated to fill qubits.
Settings of a ZZ map, which the packed default lacks, select and adjust the linear ZZ map.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from qfs.core.component import Component, split_params
from qfs.feature_maps import FeatureMap
from qfs.feature_maps.packed import PackedFeatureMap
from qfs.feature_maps.pauli import ZZFeatureMap
from qfs.kernels import Kernel


def linear_zz() -> ZZFeatureMap:
    return ZZFeatureMap(reps=2, entanglement="linear")


def _selects_zz(names: Iterable[str], default: Any) -> bool:
    is_packed = isinstance(default, PackedFeatureMap)
    return is_packed and not ZZFeatureMap.model_fields.keys().isdisjoint(names)


def opened_to(changes: dict[str, Any], reported: Mapping[str, Any]) -> dict[str, Any]:
    """``changes`` to a default kernel, with the map that has the settings that they name."""
    names = split_params(changes)[1].get("feature_map", {})
    current = changes.get("feature_map", reported.get("feature_map"))
    return changes | {"feature_map": linear_zz()} if _selects_zz(names, current) else changes


def _names_no_type(stated: Any) -> bool:
    return isinstance(stated, Mapping) and "type" not in stated


def completed(stated: Any, default: Any) -> Any:
    """``stated``, with the default's type and settings wherever a mapping names no type."""
    if not isinstance(default, Component) or not _names_no_type(stated):
        return stated
    default = linear_zz() if _selects_zz(stated, default) else default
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
    if isinstance(value, ZZFeatureMap) and isinstance(default, PackedFeatureMap):
        return {"reps": value.reps} | _changes(value, linear_zz())
    if not isinstance(default, Component) or type(value) is not type(default):
        return value
    before, after = default.get_params(deep=False), value.get_params(deep=False)
    return {k: _changes(v, before[k]) for k, v in after.items() if v != before[k]}
