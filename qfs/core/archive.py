"""The saved-file format: a zip of ``manifest.json`` and NumPy arrays. It holds no code."""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import numpy as np

from qfs.core.component import to_plain
from qfs.core.errors import InputError, QfsError
from qfs.core.files import replacing
from qfs.core.memory import require_memory

FORMAT_VERSION = 1
_ARRAY, _ITEMS = "$array", "$items"


def write_archive(path: str | os.PathLike[str], kind: str, content: Mapping[str, Any]) -> None:
    """Store JSON values and arrays, nested at will. ``kind`` says what the file is: "model"..."""
    arrays: list[np.ndarray] = []

    def pack(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            if value.dtype == object:
                return {_ARRAY: to_plain(value.tolist())}
            arrays.append(value)
            return {_ARRAY: len(arrays) - 1}
        if isinstance(value, Mapping):
            if all(isinstance(key, str) and not key.startswith("$") for key in value):
                return {key: pack(item) for key, item in value.items()}
            return {_ITEMS: pack(list(value.items()))}  # JSON would turn these keys into text
        if isinstance(value, list | tuple):
            return [pack(item) for item in value]
        return to_plain(value)

    manifest = {
        "format": f"qfs {kind}",
        "format_version": FORMAT_VERSION,
        "written_by": version("quantum-feature-spaces"),
        "content": pack(content),
    }
    try:
        text = json.dumps(manifest, indent=1)
    except TypeError as error:
        raise InputError(f"Cannot save this {kind}: {error}. Use numbers and text.") from error
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr("manifest.json", text)
        for number, array in enumerate(arrays):
            with archive.open(f"arrays/{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_archive(path: str | os.PathLike[str], kind: str) -> dict[str, Any]:
    """What :func:`write_archive` stored, with lists in place of tuples."""
    with damage_reported(path, kind), zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        require_memory(2 * size, f"Opening {path}", "Use a larger machine.")
        manifest = json.loads(archive.read("manifest.json"))
        if manifest["format"] != f"qfs {kind}":
            raise InputError(f"{path} holds a {manifest['format']}, not a qfs {kind}.")
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {manifest['format_version']}, and this qfs reads up "
                f"to {FORMAT_VERSION}. Upgrade qfs to {manifest['written_by']} or later."
            )

        def unpack(value: Any) -> Any:
            if isinstance(value, list):
                return [unpack(item) for item in value]
            if not isinstance(value, dict):
                return value
            if _ITEMS in value:
                return dict(unpack(value[_ITEMS]))
            if _ARRAY not in value:
                return {key: unpack(item) for key, item in value.items()}
            if isinstance(value[_ARRAY], list):
                return np.array(value[_ARRAY], dtype=object)
            return _read_array(archive, f"arrays/{value[_ARRAY]}.npy")

        return unpack(manifest["content"])


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if math.prod(shape) * dtype.itemsize > archive.getinfo(name).file_size:
            raise ValueError(f"{name} is shorter than its header says")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


@contextmanager
def damage_reported(path: str | os.PathLike[str], kind: str) -> Iterator[None]:
    """Report whatever goes wrong while a saved file is interpreted as damage to that file."""
    try:
        yield
    except QfsError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        RuntimeError,
    ) as error:
        raise InputError(
            f"{path} is cut short, damaged or not a qfs {kind} ({error}). "
            "Copy the file again, or save it again."
        ) from error
