"""A device's description as JSON: its files, its version, and the short form for equal parts."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Set
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from qfs.core.component import Record
from qfs.core.errors import InputError, TooLargeError
from qfs.core.files import read_bytes
from qfs.core.validation import explained

FORMAT, VERSION = "qfs-device", 1
_MOST_BYTES = 2**24
_MOST_QUBITS, _MOST_FULLY_CONNECTED = 10_000, 256
# A bare word, or a word and a colon. One letter before the colon is a drive.
_NAME = re.compile(r"\s*([\w-]*\s*$|[\w-]{2,}\s*:)")


def is_path(source: object) -> bool:
    """Decided by the spelling alone, so that no file can take the place of a backend."""
    return isinstance(source, os.PathLike) or (isinstance(source, str) and not _NAME.match(source))


def is_variant(source: object) -> bool:
    """Whether it is a mapping that names a ``device``, beside changes to its attributes."""
    return isinstance(source, Mapping) and "device" in source


def read_record(path: Path) -> dict[str, Any]:
    content = read_bytes(path.expanduser(), _MOST_BYTES)
    try:
        record = json.loads(content)
        if isinstance(record, str):  # a service's reply holds the record as text
            record = json.loads(record)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not JSON ({error}). Give a file from `qfs snapshot`, or a vendor's record."
        ) from None
    if not isinstance(record, dict):
        raise InputError(f"{path} holds no device. Give a file from `qfs snapshot`.")
    return record


def own_facts(record: Mapping[Any, Any]) -> dict[str, Any]:
    """What a record in this format says of the device."""
    if (version := record.get("version", VERSION)) not in (VERSION, str(VERSION)):
        raise InputError(
            f"This description has version {version!r}, and this qfs reads version {VERSION}. "
            "Upgrade qfs."
        )
    return {str(key): value for key, value in record.items() if key not in ("format", "version")}


def to_record(facts: dict[str, Any]) -> dict[str, Any]:
    """The facts, from pydantic, with the format's name and in the short form where that fits."""
    labels = [int(label) for label in facts["qubits"]]
    pairs = list(facts["couplers"])
    n = len(labels)
    is_full = 2 < n <= _MOST_FULLY_CONNECTED and len(pairs) == n * (n - 1) // 2
    lists = {
        "qubit": n if n <= _MOST_QUBITS and labels == list(range(n)) else labels,
        "coupler": "all" if is_full and pairs == _all_pairs(labels) else pairs,
    }
    for part, listed in lists.items():
        first, *others = facts[f"{part}s"].values() or [{}]
        if all(other == first for other in others):
            facts |= {f"{part}s": listed} | ({f"each_{part}": first} if first else {})
    return {"format": FORMAT, "version": VERSION, **facts}


def expanded(facts: dict[str, Any], qubit: type[Record], coupler: type[Record]) -> dict[str, Any]:
    """The facts, with an entry for each qubit and coupler that the short form stands for."""
    facts = {key: _as_listed(value) for key, value in facts.items()}
    if type(count := facts.get("qubits")) is int:
        if count > _MOST_QUBITS:
            raise TooLargeError(f"A device may have {_MOST_QUBITS:,} qubits, not {count:,}.")
        facts["qubits"] = range(count)
    _give_figures(facts, "qubit", qubit)
    if facts.get("couplers") == "all" and isinstance(facts.get("qubits"), Mapping):
        if len(facts["qubits"]) > _MOST_FULLY_CONNECTED:
            raise TooLargeError(
                f"`couplers: all` takes at most {_MOST_FULLY_CONNECTED} qubits. List the couplers."
            )
        facts["couplers"] = _all_pairs(facts["qubits"])
    _give_figures(facts, "coupler", coupler)
    return facts


def _as_listed(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(value) if isinstance(value, Set) else value


def _all_pairs(labels: Iterable[Any]) -> list[str]:
    return [f"{a}-{b}" for a, b in combinations(labels, 2)]


def _give_figures(facts: dict[str, Any], part: str, kind: type[Record]) -> None:
    listed, figures = facts.get(f"{part}s"), facts.pop(f"each_{part}", {})
    if isinstance(listed, list | tuple | range):
        try:
            with explained(kind):
                shared = kind.model_validate(figures)
            keys = [tuple(each) if isinstance(each, list) else each for each in listed]
            facts[f"{part}s"] = dict.fromkeys(keys, shared)
        except InputError as error:
            raise InputError(f"each_{part}: {error}") from None
        except TypeError:
            raise InputError(
                f"To give each {part} its own figures, make {part}s a mapping."
            ) from None
    elif figures and isinstance(listed, Mapping):
        raise InputError(f"With each_{part}, {part}s must be a list. Or leave out each_{part}.")
