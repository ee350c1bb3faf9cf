"""Reshapes of the axis of chains that leave it divided among the devices.

XLA keeps a reshaped axis divided only if each device has whole groups, and as many as the others.
Otherwise it gathers the array. So the groups are made up to such a number, and the spare ones cut.
"""

import jax.numpy as jnp
from jax import Array, lax

from jaxmc.core.devices.split import device_count


def rounded_up(count: int) -> int:
    """To a number that divides among the devices."""
    return count + -count % device_count()


def resized(x: Array, axis: int, length: int) -> Array:
    """Cut short along an axis, or filled up with zeros."""
    if length <= x.shape[axis]:
        return lax.slice_in_dim(x, 0, length, axis=axis)
    return jnp.pad(x, [(0, (length - n) * (i == axis)) for i, n in enumerate(x.shape)])


def grouped(x: Array, axis: int, count: int, size: int) -> Array:
    """An axis, `resized` if need be, as two: `count` groups of `size` entries."""
    if size == 1:
        return jnp.expand_dims(resized(x, axis, count), axis + 1)
    x = resized(x, axis, rounded_up(count) * size)
    x = x.reshape(*x.shape[:axis], rounded_up(count), size, *x.shape[axis + 1 :])
    return resized(x, axis, count)


def ungrouped(x: Array, axis: int, length: int) -> Array:
    """An axis and the next as one, `resized` to a length."""
    if x.shape[axis + 1] > 1:
        x = resized(x, axis, rounded_up(x.shape[axis]))
    both = x.shape[axis] * x.shape[axis + 1]
    return resized(x.reshape(*x.shape[:axis], both, *x.shape[axis + 2 :]), axis, length)
