"""Reads the files that users name, and writes files so that none is left half replaced."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from qfs.core.errors import InputError, TooLargeError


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


def decode(content: bytes, path: Path) -> str:
    # With no sample to judge, the first encoding that fits is taken. Judging misreads valid UTF-8
    # that is mostly digits.
    match = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], steps=1, chunk_size=1
    ).best()
    if match is None:
        raise InputError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
    return str(match)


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
