"""Refusing work that can't fit in memory, before it starts."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def free_on_host() -> int:
    """Within any limit that a container or a scheduler has set through cgroup v2."""
    return min([psutil.virtual_memory().available, *map(_free_in, _limited_groups())])


@cache
def _limited_groups() -> list[Path]:
    with suppress(OSError):
        own = _GROUPS / _MEMBERSHIP.read_text().rpartition("0::/")[2].strip()
        limits = (group / "memory.max" for group in (own, *own.parents))
        return [x.parent for x in limits if x.exists() and x.read_text().strip() != "max"]
    return []


def _free_in(group: Path) -> int:
    """Cached files count as free, since the kernel drops them to make room."""
    stats = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
    limit, used = (int((group / f"memory.{name}").read_text()) for name in ("max", "current"))
    return limit - used + int(stats["active_file"]) + int(stats["inactive_file"])


def require(needed: float, what: str, remedy: str, free: int | None = None) -> None:
    """Raise unless this many bytes are free: on the host, or else out of `free`."""
    free = free_on_host() if free is None else free
    if needed > free:
        raise MemoryError(
            f"{what} needs about {needed / 2**30:,.1f} GiB of memory and "
            f"{free / 2**30:,.1f} GiB is free: {remedy}"
        )
