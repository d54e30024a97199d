"""From a file that the user names, and the changes they ask for, to a checked config."""

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qfs.backends import Device
from qfs.backends.device_files import is_path
from qfs.circuits.qasm import MAX_BYTES
from qfs.core import registry
from qfs.core.errors import InputError
from qfs.core.files import decode, read_bytes
from qfs.execution import BackendSettings
from qfs.experiments.config.grid import (
    check_size,
    checked_grid,
    expanded,
    in_cell,
    outermost_first,
    shared,
)
from qfs.experiments.config.schema import DEFAULT_MODELS, Config, DataConfig
from qfs.experiments.config.yaml_files import MAX_DEPTH, parse_yaml, read_yaml
from qfs.experiments.named_datasets import BUNDLED, GENERATORS
from qfs.feature_maps.entanglement import Couplers

CONFIG_SUFFIXES = (".yaml", ".yml", ".json")
_ONE_DEVICE_ONLY = ("options", "budget", "copies", "qubits", "timeout", "trial", "label")
_PATH_KEY = re.compile(r"data(\.path|\.test)?|model(\..*)?\.path")
_DEVICE_KEY = re.compile(r"backends?(\.\d+)?\.noise(\.device)*|.*\.(entanglement|edges)")


@dataclass
class ConfigFile:
    """A config as it is written, with the changes that the user asks for. Nothing is checked yet.

    Paths in the file are relative to the file, and paths in ``changes`` to the working folder.
    """

    path: Path
    raw: dict[str, Any]
    grid: list[dict[str, list[Any]]]
    changes: list[tuple[str, Any]]
    # By the text of their blocks, so that cells share a device and read its file once.
    _backends: dict[str, BackendSettings] = field(default_factory=dict)

    @classmethod
    def read(
        cls,
        path: str | Path,
        changes: Sequence[tuple[str, Any]] = (),
        backends: Sequence[str | Mapping[str, Any]] = (),
    ) -> "ConfigFile":
        """Read a config file, or make the config that a table stands for.

        Parameters
        ----------
        changes : pairs of a dotted key and a value
            Applied in order. A key under ``backend`` changes every backend. A changed setting is
            no longer varied by the grid, and ``grid.KEY`` gives the values of one that is.
        backends : names or mappings
            Replace the file's backends. A name takes the file's block of that name, or else those
            settings of its single ``backend`` that suit any device.
        """
        path = Path(path)
        raw: dict[str, Any] = _read_config(path) if _is_config(path) else {"data": {"path": path}}
        raw["backends"] = _chosen_backends(raw, backends)
        grid, plain = checked_grid(raw.pop("grid", None)), []
        if backends:
            grid = _without(grid, r"backend|backends(\..*)?")
        for key, value in changes:
            first, _, varied = key.partition(".")
            if first != "grid":
                grid = _without(grid, re.escape(key) + r"(\..*)?")
                plain.append((key, value))
                continue
            added = checked_grid({varied: value} if varied else value)
            added = [{k: [_placed(k, v, Path()) for v in part[k]] for k in part} for part in added]
            grid = [part | added[0] for part in grid] if varied else added
            plain = [change for change in plain if change[0] != varied]
        return cls(path, raw, grid, plain)

    def cells(self) -> Iterator[tuple[dict[str, Any], Config]]:
        """The values that the grid gives each cell, and its checked config."""
        base, n_runs = self._changed({}), 0
        repeats = base.get("repeats") if type(base.get("repeats")) is int else 1
        for settings in expanded(self.grid, len(base["backends"]) * max(1, repeats or 1)):
            config = self._checked(settings)
            check_size(n_runs := n_runs + len(config.all_backends) * config.repeats)
            yield _relative(settings, Path()), config

    def shareable(self) -> dict[str, Any]:
        """The whole study for a report: no budget, address or credential, and no folder's name."""
        if self.grid == [{}]:
            return self._checked({}).shareable()
        grid = self.grid[0] if len(self.grid) == 1 else self.grid
        return shared(_relative({**self._changed({}), "grid": grid}, self.path.parent))

    def _changed(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        raw, folder = copy.deepcopy(self.raw), self.path.parent
        for key, value in outermost_first(settings):
            apply_change(raw, key, _placed(key, value, folder))
        for key, value in self.changes:
            apply_change(raw, key, copy.deepcopy(value))
        return raw

    def _checked(self, settings: Mapping[str, Any]) -> Config:
        try:
            raw = self._changed(settings)
            texts = [repr(block) for block in raw["backends"]]
            raw["backends"] = [*map(self._backends.get, texts, raw["backends"])]
            if len(texts) == 1:
                raw["backend"] = raw.pop("backends")[0]
            _check_placement(raw)
            config = Config(**_with_circuits_read(raw, Path()))
            self._backends |= zip(texts, config.all_backends, strict=False)
        except InputError as error:
            place = f"{self.path}: " if _is_config(self.path) else ""
            raise InputError(f"{place}{in_cell(settings)}{error}") from None
        table = config.data.path
        if table and table.name in BUNDLED | GENERATORS and not table.exists():
            raise InputError(
                f"There is no file {table}. For the data set of that name, write a config with "
                f"`data: {{dataset: {table.name}}}`."
            )
        return config


def load_config(
    path: str | Path,
    changes: Sequence[tuple[str, Any]] = (),
    backends: Sequence[str | Mapping[str, Any]] = (),
) -> Config:
    """The config of the first cell, with the grid that it belongs to. See ``ConfigFile.read``."""
    file = ConfigFile.read(path, changes, backends)
    settings, config = next(file.cells())
    return config.model_copy(update={"grid": file.grid}) if settings or file.grid[1:] else config


def _is_config(path: Path) -> bool:
    return path.suffix.lower() in CONFIG_SUFFIXES


def _without(grid: list[dict[str, list[Any]]], keys: str) -> list[dict[str, list[Any]]]:
    """Mappings that differed only in these keys become one."""
    parts = [{k: v for k, v in part.items() if not re.fullmatch(keys, k)} for part in grid]
    return list({repr(part): part for part in parts}.values())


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
    if isinstance(raw.get("data"), str):
        raw["data"] = {"path": raw["data"]}
    placed = {key: _placed(key, value, path.parent) for key, value in raw.items() if key != "grid"}
    return _with_circuits_read(placed, Path()) | {"grid": raw.get("grid")}


def _placed(key: str, value: Any, folder: Path) -> Any:
    """A copy of the setting ``key``, in which the paths that are still text start at ``folder``."""
    if isinstance(value, dict):
        return {name: _placed(f"{key}.{name}", item, folder) for name, item in value.items()}
    if isinstance(value, list):
        return [_placed(f"{key}.{i}", item, folder) for i, item in enumerate(value)]
    if key == "model.checkpoint" and isinstance(value, str):
        return str(_beside(folder, value))
    names_a_file = _PATH_KEY.fullmatch(key) or (_DEVICE_KEY.fullmatch(key) and is_path(value))
    return _beside(folder, value) if names_a_file and isinstance(value, str) else value


def _relative(value: Any, folder: Path) -> Any:
    if isinstance(value, dict):
        return {key: _relative(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [_relative(item, folder) for item in value]
    if isinstance(value, Path):
        return value.relative_to(folder).as_posix() if value.is_relative_to(folder) else value.name
    return value


def _beside(folder: Path, written: str) -> Path:
    # A config written on Windows is shared as it is.
    path = Path(written.replace("\\", "/"))
    return folder / (path.expanduser() if path.parts[:1] == ("~",) else path)


def _with_circuits_read(node: Any, folder: Path) -> Any:
    """A copy, sharing nothing, with each ``{type: qasm, path: ...}`` holding its file's text.

    A device file that stands for an entanglement gives way to its couplers.
    """
    if isinstance(node, list):
        return [_with_circuits_read(item, folder) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _with_circuits_read(value, folder) for key, value in node.items()}
    for key in node.keys() & {"entanglement", "edges"}:
        if isinstance(node[key], Path):
            node[key] = Couplers.of(Device.of(node[key])).to_config()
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
    elif key == "data" and isinstance(value, str | Path):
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
                    f"{key}: {parent} is a list of {len(node)}. Follow it with a number "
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
