"""Arrays whose chains don't divide among the devices.

JAX splits an argument or a result only into equal parts. Between calls such an array is padded.
Compiled code cuts the padding off again, so no kernel ever sees a chain that wasn't asked for.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import jax
from jax import Array, lax

from jaxmc.core.trees import pytree, static


@pytree
class Padded:
    array: Array
    axis: int = static()
    length: int = static()
    rank: int = static()

    @property
    def shape(self) -> tuple[int, ...]:
        return with_length(self.array.shape, self.axis, self.length)

    @property
    def dtype(self) -> Any:
        return self.array.dtype


def with_length(shape: tuple[int, ...], axis: int, length: int) -> tuple[int, ...]:
    return (*shape[:axis], length, *shape[axis + 1 :])


def is_padded(node: Any) -> bool:
    return isinstance(node, Padded)


def map_arrays(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """`jax.tree.map`, with a padded array as one leaf."""
    return jax.tree.map(function, tree, *others, is_leaf=is_padded)


def unpadding(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, to be compiled, for positional arguments that may hold padded arrays."""

    def cut(x: Any) -> Any:
        if not is_padded(x):
            return x
        if x.array.ndim != x.rank:
            raise ValueError("read final before stacking or indexing runs from several devices")
        return lax.slice_in_dim(x.array, 0, x.length, axis=x.axis)

    @wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        return function(*map_arrays(cut, args), **options)

    return call
