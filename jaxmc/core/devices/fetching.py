"""Arrays on their way from the devices to the host. Across processes, all must ask together."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils

from jaxmc.core.devices.cluster import Cluster
from jaxmc.core.devices.padding import is_padded, map_arrays
from jaxmc.host import memory


def is_shared(x: Any) -> bool:
    """Whether other processes hold parts of an array that this one lacks."""
    x = x.array if is_padded(x) else x
    return isinstance(x, jax.Array) and not (x.is_fully_addressable or x.is_fully_replicated)


def is_key(x: Any) -> bool:
    return hasattr(x, "dtype") and jnp.issubdtype(x.dtype, jax.dtypes.prng_key)


def like_key(data: Any, key: Any) -> Any:
    """Keys of the same kind as `key`, which may be padded."""
    return jax.random.wrap_key_data(data, impl=jax.random.key_impl(jax.tree.leaves(key)[0]))


def fetched(tree: Any) -> Any:
    """With whole NumPy arrays. One that is a view of a runner's carry makes the runner copy it."""

    def fetch(x: Any) -> Any:
        if is_padded(x):
            return fetch(x.array)[(slice(None),) * x.axis + (slice(x.length),)]
        if is_shared(x):
            return multihost_utils.process_allgather(x, tiled=True)
        return np.asarray(x) if isinstance(x, jax.Array) else x

    return map_arrays(fetch, tree)


def released(tree: Any) -> Any:
    """With whole arrays that are tied to no device, so they combine with any others."""

    def release(x: Any) -> Any:
        if is_key(x):
            data = map_arrays(release, jax.tree.map(jax.random.key_data, x))
            return like_key(data, x)
        return jnp.asarray(fetched(x))

    return map_arrays(lambda x: release(x) if is_placed(x) else x, tree)


def is_placed(x: Any) -> bool:
    if isinstance(x, jax.core.Tracer):
        return False
    return is_padded(x) or (isinstance(x, jax.Array) and x.committed)


def for_user(tree: Any) -> Any:
    """Per-chain results stay split, unless the chains don't divide among the devices."""

    def present(x: Any) -> Any:
        if not is_padded(x):
            return x
        remedy = f"use a multiple of {len(x.array.devices())} chains, which can stay split"
        check = partial(memory.require, 2 * x.array.nbytes, "gathering the chains", remedy)
        Cluster(is_shared(x)).together(check)
        return released(x)

    return map_arrays(present, tree)


def parts_of(x: Any) -> list[tuple[slice, ...]]:
    """Where each device's part of an array lies, in order, without copies and padding."""
    return [index for index, _ in _owners(x)]


def pieces(x: Any) -> Iterator[np.ndarray]:
    """Those parts, one at a time, so that no host needs room for the whole."""
    array = x.array if is_padded(x) else x
    array = jax.random.key_data(array) if is_key(array) else array
    if len(owners := _owners(x)) == 1 and not is_padded(x):
        yield fetched(array)
        return
    held = {shard.device: shard.data for shard in array.addressable_shards}
    for index, device in owners:
        # A view of the device's own memory would keep a runner from reusing it.
        piece = np.array(held.get(device, next(iter(held.values()))))
        if is_shared(x):  # as bytes, since the broadcast is a sum
            sent = multihost_utils.broadcast_one_to_all(
                piece.ravel().view(np.uint8), device in held
            )
            piece = np.asarray(sent, np.uint8).view(piece.dtype).reshape(piece.shape)
        yield piece[tuple(slice(span.stop - span.start) for span in index)]


def _owners(x: Any) -> list[tuple[tuple[slice, ...], Any]]:
    array = x.array if is_padded(x) else x
    if not isinstance(array, jax.Array) or not array.size:
        return [(tuple(slice(0, n) for n in np.shape(x)), None)]
    owners: dict[tuple[tuple[int, int], ...], Any] = {}
    for device, index in array.sharding.devices_indices_map(array.shape).items():
        spans = tuple(span.indices(n)[:2] for span, n in zip(index, x.shape, strict=True))
        if all(start < stop for start, stop in spans):
            owners.setdefault(spans, device)
    return [(tuple(slice(*span) for span in spans), owners[spans]) for spans in sorted(owners)]
