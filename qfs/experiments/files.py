"""Reading the files that users name, and replacing results without leaving them half written."""

import os
import tempfile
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
def staged_folder(out: Path) -> Iterator[Path]:
    """Yield a folder whose files replace their namesakes in ``out`` if the block succeeds.

    Enter it before the work starts, so that a folder that cannot be written costs nothing.
    """
    created = not out.exists()
    try:
        out.mkdir(parents=True, exist_ok=True)
        staging = tempfile.TemporaryDirectory(prefix=".staging-", dir=out)
    except OSError as error:
        raise InputError(
            f"Cannot write to the folder {out}: {error.strerror}. Name another with --out."
        ) from error
    try:
        with staging as folder:
            yield Path(folder)
            files = list(Path(folder).iterdir())
            for file in files:
                if (out / file.name).is_dir():
                    raise InputError(f"{out / file.name} is a folder. Move it, or change --out.")
            for file in files:
                file.replace(out / file.name)
    finally:
        if created and not any(out.iterdir()):
            out.rmdir()
