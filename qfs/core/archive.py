"""The saved-file format: a zip of ``manifest.json`` and NumPy arrays. It holds no code."""

import io
import json
import math
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import cache
from importlib.metadata import version
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

from qfs.core.component import to_plain
from qfs.core.digest import digest
from qfs.core.errors import InputError, QfsError
from qfs.core.files import replacing
from qfs.core.memory import require_memory

FORMAT_VERSION = 1
_ARRAY, _ITEMS = "$array", "$items"
_version = cache(version)  # a study writes thousands of files

# A path, or a binary stream.
File = str | os.PathLike[str] | IO[bytes]


def write_archive(file: File, kind: str, content: Mapping[str, Any]) -> None:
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

    try:
        packed = json.loads(json.dumps(pack(content)))  # as a reader will see it
    except TypeError as error:
        raise InputError(f"Cannot save this {kind}: {error}. Use numbers and text.") from error
    manifest = {
        "format": f"qfs {kind}",
        "format_version": FORMAT_VERSION,
        "written_by": _version("quantum-feature-spaces"),
        "checksum": _checksum(packed),
        "content": packed,
    }
    _check_binary(file)
    destination: Any
    if isinstance(file, str | os.PathLike):
        destination = replacing(file)
    else:  # gzip and files in append mode claim to seek, but cannot write further back
        destination = nullcontext(SimpleNamespace(write=file.write, flush=file.flush))
    with destination as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest, indent=1))
        for number, array in enumerate(arrays):
            with archive.open(f"arrays/{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_archive(file: File, kind: str) -> dict[str, Any]:
    """What :func:`write_archive` stored, with lists in place of tuples."""
    _check_binary(file)
    name = file_name(file)
    with damage_reported(file, kind), zipfile.ZipFile(_seekable(file)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        require_memory(2 * size, f"Opening {name}", "Use a larger machine.")
        manifest = json.loads(archive.read("manifest.json"))
        if manifest["format"] != f"qfs {kind}":
            raise InputError(
                f"{name} holds a {manifest['format']}, not a qfs {kind}. A model opens with "
                "qfs.load, and a recommender with qfs.recommend.load."
            )
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{name} has format version {manifest['format_version']}, and this qfs reads up "
                f"to {FORMAT_VERSION}. Upgrade qfs to {manifest['written_by']} or later."
            )
        unread = {member for member in archive.namelist() if member.endswith(".npy")}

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
            unread.remove(member := f"arrays/{value[_ARRAY]}.npy")
            return _read_array(archive, member)

        content = unpack(manifest["content"])
        # Files of 0.1.0 have no checksum.
        if "checksum" in manifest and manifest["checksum"] != _checksum(manifest["content"]):
            raise ValueError("its manifest has changed since it was saved")
        if unread:
            raise ValueError(f"its manifest has lost the entry for {min(unread)}")
        return content


def _checksum(packed: Any) -> str:
    """The zip's own checksums find flipped bits, but are renewed when a tool edits a member."""
    return digest(json.dumps(packed, sort_keys=True))


def _check_binary(file: File) -> None:
    if isinstance(file, io.TextIOBase | bytes | bytearray):
        raise InputError(
            f"Expected a path or a binary stream, not {type(file).__name__}. Use io.BytesIO, or "
            "open the file with the mode 'rb' or 'wb'."
        )


def _seekable(file: File) -> File:
    """A zip is read from its end, which a pipe or a download does not allow."""
    is_pipe = isinstance(file, io.IOBase) and not file.seekable()
    return io.BytesIO(file.read()) if is_pipe else file  # type: ignore[union-attr]


def file_name(file: File) -> str:
    return os.fspath(file) if isinstance(file, str | os.PathLike) else "The stream"


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if math.prod(shape) * dtype.itemsize > archive.getinfo(name).file_size:
            raise ValueError(f"{name} is shorter than its header says")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


@contextmanager
def damage_reported(file: File, kind: str) -> Iterator[None]:
    """Report whatever goes wrong while a saved file is interpreted as damage to that file."""
    try:
        yield
    except (QfsError, MemoryError, Warning):  # none of them says that the file is damaged
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(
            f"Cannot open {file_name(file)}: {error.strerror}. Check the path."
        ) from error
    except Exception as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{file_name(file)} is cut short, damaged or not a qfs {kind} ({cause}). "
            "Copy the file again, or save it again."
        ) from error
