"""Positions as one matrix of coordinates, shaped (coordinate, chain)."""

import itertools
import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array


def flatten(tree: Any) -> Array:
    """From arrays with the chains on their last axis, in the order of `jax.tree.leaves`."""
    return jnp.concatenate([x.reshape(-1, x.shape[-1]) for x in jax.tree.leaves(tree)])


def unflatten(matrix: Array, model: Any) -> Any:
    """The inverse of `flatten`, to the shapes and types of `model`."""
    leaves, structure = jax.tree.flatten(model)
    ends = list(itertools.accumulate(math.prod(x.shape[:-1]) for x in leaves))
    parts = zip(jnp.split(matrix, ends[:-1]), leaves, strict=True)
    return jax.tree.unflatten(
        structure, [part.reshape(x.shape).astype(x.dtype) for part, x in parts]
    )
