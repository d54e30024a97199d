"""The table inside a compressed file."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from pathlib import Path
from typing import IO

from qfs.core.errors import InputError, TooLargeError
from qfs.data.table import list_some

_ZIP_ERRORS = (zipfile.BadZipFile, RuntimeError)  # the second for a password or an unknown method


def unpack(content: bytes, path: Path, limit: int) -> bytes:
    """Undo gzip, bzip2, xz or zip. Other content, and a workbook, comes back as it is."""
    try:
        if (stream := _open(content, path)) is not None:
            with stream:
                # Seeking keeps nothing, so a file that unpacks without end takes no memory.
                stream.seek(limit)
                if stream.read(1):
                    raise TooLargeError(
                        f"{path} unpacks to over {limit >> 20:,} MiB. Use a smaller file."
                    )
                stream.seek(0)
                content = stream.read()
    except (OSError, EOFError, zlib.error, lzma.LZMAError, *_ZIP_ERRORS) as error:
        raise InputError(
            f"{path} is a compressed file or an Excel workbook that cannot be unpacked ({error}). "
            "Save or download it again."
        ) from error
    if content[257:263] in (b"ustar\0", b"ustar "):
        raise InputError(f"{path} is a tar archive. Unpack it, and name the table inside.")
    return content


def _open(content: bytes, path: Path) -> IO[bytes] | io.BufferedIOBase | None:
    packed = io.BytesIO(content)
    if content.startswith(b"\x1f\x8b"):
        return gzip.open(packed)
    if re.match(rb"BZh\d1AY&SY", content):
        return bz2.open(packed)
    if content.startswith(b"\xfd7zXZ\0"):
        return lzma.open(packed)
    if not content.startswith(b"PK\x03\x04"):
        return None
    archive = zipfile.ZipFile(packed)
    names = [name for name in archive.namelist() if not re.search(r"^__MACOSX/|/$", name)]
    if "xl/workbook.xml" in names:
        return None
    if len(names) != 1:
        raise InputError(
            f"{path} is no .xlsx workbook, but an archive of {list_some(names)}. Unpack it and "
            "name the table, or save it as .xlsx or CSV."
        )
    return archive.open(names[0])
