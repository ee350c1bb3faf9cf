"""Refusing work that can't fit in memory, before it starts."""

import math
from typing import Any

import jax
import psutil

LARGEST_BLOW_UP = 4096
"""Work on a state this many times smaller than the free memory isn't worth checking closely."""


def size_of(tree: Any) -> int:
    """Bytes in the arrays, or shapes of arrays, of a pytree."""
    return sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def free_on_host() -> int:
    return psutil.virtual_memory().available


def free_on_device() -> int:
    stats = jax.local_devices()[0].memory_stats() or {}
    if "bytes_limit" in stats:
        return stats["bytes_limit"] - stats["bytes_in_use"]
    return free_on_host()


def require(needed: int, free: int, what: str, remedy: str) -> None:
    if needed > free:
        raise MemoryError(
            f"{what} needs about {needed / 2**30:,.1f} GiB of memory and "
            f"{free / 2**30:,.1f} GiB is free: {remedy}"
        )


def peak_of(function: Any, *args: Any) -> int:
    """The compiler's count of the bytes in a jitted function's results and temporary arrays.

    Arguments may be shapes. A later call of the function reuses the compilation.
    """
    usage = function.lower(*args).compile().memory_analysis()
    return usage.output_size_in_bytes + usage.temp_size_in_bytes
