"""From a file that the user names, and the changes they ask for, to a checked config."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qfs.backends.device_files import is_path
from qfs.circuits.qasm import MAX_BYTES
from qfs.core import registry
from qfs.core.errors import InputError
from qfs.core.files import decode, read_bytes
from qfs.execution import BackendSettings
from qfs.experiments.config.schema import DEFAULT_MODELS, Config, DataConfig
from qfs.experiments.config.yaml_files import MAX_DEPTH, parse_yaml, read_yaml
from qfs.experiments.named_datasets import BUNDLED, GENERATORS

CONFIG_SUFFIXES = (".yaml", ".yml", ".json")
_ONE_DEVICE_ONLY = ("options", "budget", "copies", "timeout", "trial")


def load_config(
    path: str | Path,
    changes: Sequence[tuple[str, Any]] = (),
    backends: Sequence[str | Mapping[str, Any]] = (),
) -> Config:
    """Read a config file, or make the config that a table stands for.

    Paths in the file are relative to the file, and paths in ``changes`` to the working folder.

    Parameters
    ----------
    changes : pairs of a dotted key and a value
        Applied in order. A key under ``backend`` changes every backend.
    backends : names or mappings
        Replace the file's backends. A name takes the file's block of that name, or else those
        settings of its single ``backend`` that suit any device.
    """
    path = Path(path)
    is_config = path.suffix.lower() in CONFIG_SUFFIXES
    raw: dict[str, Any] = _read_config(path) if is_config else {"data": {"path": str(path)}}
    raw["backends"] = _chosen_backends(raw, backends)
    for key, value in changes:
        apply_change(raw, key, value)
    if isinstance(raw["backends"], list) and len(raw["backends"]) == 1:
        raw["backend"] = raw.pop("backends")[0]
    try:
        _check_placement(raw)
        config = Config(**_with_circuits_read(raw, Path()))
    except InputError as error:
        raise InputError(f"{path}: {error}" if is_config else str(error)) from None
    table = config.data.path
    if table and table.name in BUNDLED | GENERATORS and not table.exists():
        raise InputError(
            f"There is no file {table}. For the data set of that name, write a config with "
            f"`data: {{dataset: {table.name}}}`."
        )
    return config


def _check_placement(raw: dict[str, Any]) -> None:
    """Name the block of a setting that stands at the top level."""
    for key in sorted(raw.keys() - Config.model_fields.keys()):
        model = registry.lookup("estimator", DEFAULT_MODELS["classification"]).settings_schema()
        blocks = {"data": DataConfig, "backend": BackendSettings, "model": model}
        for block, settings in blocks.items():
            if key in settings.model_fields and key != "random_state":
                raise InputError(f"{key}: this setting belongs under {block}, as {block}.{key}.")


def _read_config(path: Path) -> dict[str, Any]:
    raw = read_yaml(path)
    if not isinstance(raw, dict):
        raise InputError(f"{path} holds no settings. Start with `data: {{path: table.csv}}`.")
    raw = _with_circuits_read(raw, path.parent)
    if isinstance(raw.get("data"), str):
        raw["data"] = {"path": raw["data"]}
    if isinstance(data := raw.get("data"), dict):
        for key in ("path", "test"):
            if isinstance(data.get(key), str):
                data[key] = str(_beside(path.parent, data[key]))
    if isinstance(model := raw.get("model"), dict) and isinstance(model.get("checkpoint"), str):
        model["checkpoint"] = str(_beside(path.parent, model["checkpoint"]))
    for stated in (raw.get("backend"), raw.get("backends")):
        for block in stated if isinstance(stated, list) else [stated]:
            if isinstance(block, dict) and is_path(block.get("noise")):
                block["noise"] = _beside(path.parent, block["noise"])
    return raw


def _beside(folder: Path, written: str) -> Path:
    # A config written on Windows is shared as it is.
    path = Path(written.replace("\\", "/"))
    return folder / (path.expanduser() if path.parts[:1] == ("~",) else path)


def _with_circuits_read(node: Any, folder: Path) -> Any:
    """A copy, sharing nothing, with each ``{type: qasm, path: ...}`` holding its file's text."""
    if isinstance(node, list):
        return [_with_circuits_read(item, folder) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _with_circuits_read(value, folder) for key, value in node.items()}
    if str(node.get("type")).lower() == "qasm" and "path" in node:
        if "text" in node:
            raise InputError("A qasm circuit takes path or text, not both. Remove one.")
        path = _beside(folder, str(node.pop("path")))
        node["text"] = decode(read_bytes(path, MAX_BYTES), path)
    return node


def _chosen_backends(raw: dict[str, Any], chosen: Sequence[str | Mapping[str, Any]]) -> list[Any]:
    single, several = raw.pop("backend", None), raw.pop("backends", None)
    if single is not None and several is not None:
        raise InputError("The config has both backend and backends. Keep one.")
    stated = several or single or {}
    blocks = stated if isinstance(stated, list) else [stated]
    if not chosen:
        return blocks
    return [_block_for(each, blocks) if isinstance(each, str) else dict(each) for each in chosen]


def _block_for(name: str, blocks: list[Any]) -> dict[str, Any]:
    mappings = [copy.deepcopy(block) for block in blocks if isinstance(block, dict)]
    own = [block for block in mappings if block.get("name", "native") == name]
    if len(own) == 1:
        return own[0]
    shared = mappings[0] if len(blocks) == len(mappings) == 1 else {}
    return {**{k: v for k, v in shared.items() if k not in _ONE_DEVICE_ONLY}, "name": name}


def parse_change(assignment: str) -> tuple[str, Any]:
    """
    >>> parse_change("backend.mitigation=[readout, zne]")
    ('backend.mitigation', ['readout', 'zne'])
    """
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not equals or not all(key.split(".")) or key.count(".") > MAX_DEPTH:
        raise InputError(f"--set takes KEY=VALUE, such as model.C=10, not {assignment[:80]!r}.")
    # YAML would take a lone comma for the start of something.
    return key, text if text == "," else parse_yaml(text, f"--set {key}")


def apply_change(raw: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key in a config whose backends are listed under ``backends``."""
    first, *rest = key.split(".")
    if first == "backend" and rest:
        for i in range(len(raw["backends"])):
            _assign(raw, ["backends", str(i), *rest], copy.deepcopy(value), key)
    elif first in ("backend", "backends") and not rest:
        raw["backends"] = value if isinstance(value, list) else [value]
    elif key == "data" and isinstance(value, str):
        raw["data"] = {"path": value}
    else:
        _assign(raw, [first, *rest], value, key)


def _assign(node: Any, parts: list[str], value: Any, key: str) -> None:
    parent = ""
    for depth, part in enumerate(parts, 1):
        place: Any = part
        if isinstance(node, list):
            if not part.isdecimal() or int(part) >= len(node):
                raise InputError(
                    f"--set {key}: {parent} is a list of {len(node)}. Follow it with a number "
                    "from 0, or set the whole list."
                )
            place = int(part)
        if depth == len(parts):
            if isinstance(node, dict) and part == "path":
                node.pop("dataset" if parent == "data" else "text", None)
            elif isinstance(node, dict) and (parent, part) == ("data", "dataset"):
                node.pop("path", None)
            node[place] = value
            return
        child = node[place] if isinstance(node, list) else node.get(place)
        if isinstance(child, str):  # a bare name stands for a mapping
            child = {"name" if parent == "backends" else "type": child}
        node[place] = child if isinstance(child, dict | list) else {}
        node, parent = node[place], part
