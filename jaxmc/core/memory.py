"""How much of the device's memory a run takes, and how much is free."""

import math
from typing import Any

import jax

from jaxmc.host import memory as host

LARGEST_BLOW_UP = 4096
"""Work on a state this many times smaller than the free memory isn't worth checking closely."""


def size_of(tree: Any) -> int:
    """Bytes in the arrays, or shapes of arrays, of a pytree."""
    return sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def free_on_device() -> int:
    stats = jax.local_devices()[0].memory_stats() or {}
    if "bytes_limit" in stats:
        return stats["bytes_limit"] - stats["bytes_in_use"]
    return host.free_on_host()


def require(needed: int, what: str, remedy: str) -> None:
    """Raise unless this many bytes are free on the device."""
    host.require(needed, what, remedy, free_on_device())


def peak_of(function: Any, *args: Any) -> int:
    """The compiler's count of the bytes in a jitted function's results and temporary arrays.

    Arguments may be shapes. A later call of the function reuses the compilation.
    """
    usage = function.lower(*args).compile().memory_analysis()
    return usage.output_size_in_bytes + usage.temp_size_in_bytes
