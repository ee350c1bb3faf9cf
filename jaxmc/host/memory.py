"""Refusing work that can't fit in memory, before it starts."""

import psutil


def free_on_host() -> int:
    return psutil.virtual_memory().available


def require(needed: float, what: str, remedy: str, free: int | None = None) -> None:
    """Raise unless this many bytes are free: on the host, or else out of `free`."""
    free = free_on_host() if free is None else free
    if needed > free:
        raise MemoryError(
            f"{what} needs about {needed / 2**30:,.1f} GiB of memory and "
            f"{free / 2**30:,.1f} GiB is free: {remedy}"
        )
