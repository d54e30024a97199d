"""Reads the files that users name, and writes files so that none is left half replaced."""

import codecs
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qfs.core.errors import InputError, TooLargeError

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "UTF-8",
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}


def read_bytes(path: Path, limit: int) -> bytes:
    """Return a file's content, refusing one of more than ``limit`` bytes."""
    try:
        with path.open("rb") as file:
            # A pipe has no size to ask for, so its limit is applied while reading.
            size = os.fstat(file.fileno()).st_size
            content = b"" if size > limit else file.read(size or limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if max(size, len(content)) > limit:
        raise TooLargeError(f"{path} is over the limit of {limit >> 20:,} MiB. Use a smaller file.")
    return content


def decode(
    content: bytes, path: Path, encoding: str = "UTF-8", cure: str = "Save it as UTF-8."
) -> str:
    """Decode by the byte-order mark, or else by ``encoding``. A guess would garble in silence."""
    marked = (name for mark, name in _BYTE_ORDER_MARKS.items() if content.startswith(mark))
    encoding = next(marked, encoding)
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        before = content[: error.start].decode(encoding, "replace")
        line = 1 + max(before.count("\n"), before.count("\r"))
        raise InputError(
            f"{path}, line {line}: the byte 0x{content[error.start]:02X} is not {encoding} text. "
            + cure
        ) from error
    except (LookupError, ValueError) as error:
        raise InputError(
            f"{encoding!r} is not an encoding of text files. Name one such as utf-8 or cp1252."
        ) from error


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that takes the place of ``path`` if the block succeeds."""
    target = Path(path)
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {target}: {error.strerror or error}. Choose another place."
        ) from error
    finally:
        if draft.exists():
            draft.unlink()
