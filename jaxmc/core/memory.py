"""How much of the device's memory a run takes, and how much is free."""

import math
from collections.abc import Sequence
from typing import Any

import jax

from jaxmc.host import memory as host

LARGEST_BLOW_UP = 4096
"""Work on a state this many times smaller than the free memory isn't worth checking closely."""


def size_of(tree: Any) -> int:
    """Bytes in the arrays, or shapes of arrays, of a pytree."""
    return sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def free_on_device(devices: Sequence[Any] = ()) -> int:
    """On the fullest of these local devices, or else the first. CPU devices share the host's."""
    found = [device.memory_stats() or {} for device in devices or jax.local_devices()[:1]]
    if "bytes_limit" in found[0]:
        return min(stats["bytes_limit"] - stats["bytes_in_use"] for stats in found)
    return host.free_on_host() // len(found)


def require(needed: int, what: str, remedy: str, devices: Sequence[Any] = ()) -> None:
    """Raise unless this many bytes are free on each device."""
    what += f", on each of {len(devices)} devices," * (len(devices) > 1)
    host.require(needed, what, remedy, free_on_device(devices))


def peak_of(function: Any, *args: Any, **options: Any) -> int:
    """The compiler's count of the bytes in a jitted function's new results and temporary arrays.

    A later call of the function reuses the compilation.
    """
    usage = function.lower(*args, **options).compile().memory_analysis()
    return usage.output_size_in_bytes - usage.alias_size_in_bytes + usage.temp_size_in_bytes
