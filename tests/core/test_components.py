import json
from importlib.metadata import EntryPoint

import jsonschema
import pytest
from sklearn.base import clone

import qfs
from qfs import builtin
from qfs.core import registry


def test_a_component_survives_json():
    kernel = qfs.ProjectedKernel(qfs.PauliFeatureMap(["z", "XY"], 3, [[0, 1]]), gamma=0.5)
    config = json.loads(json.dumps(kernel.to_config()))
    assert config["feature_map"]["paulis"] == ["Z", "XY"]
    assert qfs.Kernel.from_config(config) == kernel == clone(kernel)
    schema = qfs.Kernel.model_json_schema()
    jsonschema.validate(config, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"type": "fidelity", "feature_map": {"type": "zz", "rep": 1}}, schema)


def test_a_refused_change_leaves_the_component_as_it_was():
    kernel = qfs.FidelityKernel()
    with pytest.raises(qfs.InputError, match="reps: Input should be greater"):
        kernel.feature_map.reps = 0
    with pytest.raises(qfs.InputError, match="Did you mean 'reps'"):
        kernel.set_params(test="swap", feature_map__rep=1)
    assert kernel == qfs.FidelityKernel()


def test_every_public_name_and_built_in_part_loads():
    assert all(getattr(qfs, name) for name in dir(qfs))
    for kind in ("backend", "feature_map", "kernel", "estimator", "mitigation"):
        for name in getattr(builtin, f"qfs_{kind}s")():
            assert registry.name_of(kind, registry.lookup(kind, name)) == name


def test_a_broken_plugin_disables_only_itself(monkeypatch):
    points = [
        EntryPoint("ghost", "no_such_module", "qfs"),
        EntryPoint("builtin", "qfs.builtin", "qfs"),
    ]
    monkeypatch.setattr(registry, "entry_points", lambda group: points)
    monkeypatch.setattr(registry, "_registry", None)
    assert qfs.FidelityKernel("angle")([[0.0]]) == 1
    with pytest.raises(
        qfs.InputError, match="'ghost' failed to load.*no_such_module.*pip uninstall"
    ):
        qfs.Executor("ghost")


def test_a_missing_sdk_names_the_cure(plugin):
    plugin(qfs_backends=lambda: {"acme": qfs.Lazy("acme_sdk:Backend", "Install acme.")})
    with pytest.raises(qfs.PluginError, match="acme_sdk.*Install acme"):
        qfs.Executor("acme:one")


def test_no_plugin_silently_replaces_another(plugin):
    plugin(qfs_feature_maps=lambda: {"zz": qfs.AngleFeatureMap})
    with pytest.raises(qfs.PluginError, match="both offer 'zz'"):
        qfs.FeatureMap.from_config("zz")


def test_a_wrapper_of_a_hook_is_honoured_and_is_not_called_broken():
    class Adding:
        @qfs.hookimpl(wrapper=True)
        def qfs_feature_maps(self):
            return [*(yield), {"turns": qfs.AngleFeatureMap}]

    registry.register(wrapper := Adding())
    try:
        assert {"turns", "zz"} <= set(registry.names("feature_map"))
        assert not any("Adding" in name or name.isdigit() for name in registry.broken_plugins())
    finally:
        registry.unregister(wrapper)
