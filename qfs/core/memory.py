"""Refuses work that cannot fit in memory before any of it starts."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import psutil

from qfs.core.errors import TooLargeError

OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# The limit, the usage and the file cache, in versions 2 and 1 of Linux's control groups.
_GROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}
_UNITS = ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


def describe_size(n_bytes: int) -> str:
    """
    >>> describe_size(16 * 2**40)
    '16 TiB'
    """
    power = max(0, int(n_bytes).bit_length() - 1) // 10
    if power >= len(_UNITS):
        return f"2^{int(n_bytes).bit_length() - 1} bytes"
    return f"{n_bytes / 1024**power:.4g} {_UNITS[power]}"


def available_memory() -> int:
    """What this process may still take, within the machine, its own limits and its container's."""
    room = [psutil.virtual_memory().available, *_room_in_limits(), *_room_in_control_groups()]
    return max(0, int(min(room)))


def _room_in_limits() -> Iterator[int]:
    if sys.platform == "linux":  # as `ulimit -v` and `ulimit -d` set them
        import resource

        for kind, field in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield limit - psutil.Process().memory_info()._asdict()[field]


def _room_in_control_groups() -> Iterator[int]:
    for folder, (limit, usage, cached) in _limited_control_groups():
        with suppress(OSError, ValueError):
            most, used = (int((folder / name).read_text()) for name in (limit, usage))
            counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            yield most - used + int(counts.get(cached, 0))  # cached files make way


@cache
def _limited_control_groups() -> list[tuple[Path, tuple[str, str, str]]]:
    """The groups with a limit that hold this process, as a container or a batch job does."""
    found = []
    with suppress(OSError):
        for line in OWN_GROUPS.read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller not in _GROUP_FILES:
                continue
            group, names = PurePosixPath(path.lstrip("/")), _GROUP_FILES[controller]
            for folder in (GROUPS / controller / each for each in (group, *group.parents)):
                with suppress(OSError, ValueError):  # no limit reads "max", or nearly 2**63
                    if int((folder / names[0]).read_text()) < 2**60:
                        found.append((folder, names))
    return found


def require_memory(n_bytes: int, what: str, cure: str) -> None:
    if n_bytes > 2**26 and n_bytes > (free := available_memory()):
        raise TooLargeError(
            f"{what} needs {describe_size(n_bytes)}, but {describe_size(free)} of memory is free. "
            f"{cure}"
        )
