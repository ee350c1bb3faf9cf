"""What can go wrong with a log-density."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxmc.core.batching import has_nan, not_finite
from jaxmc.core.kernel import Faults, Position

COARSE = 2.0**-6  # floats this far apart put a density off by 1%; in float32, from 131,072 on
_PROOF = 8.0  # moves at a coarse level, without climbing, that show the chain to belong there


def is_coarse(log_density: Array) -> Array:
    return jnp.abs(log_density) > COARSE / float(jnp.finfo(log_density.dtype).eps)


def too_large(dtype: np.dtype) -> str:
    return (
        f"the log-density is so large that {dtype} rounds its differences "
        "(drop the constant, or enable x64; if it has none, start nearer the mode)"
    )


def doubt_after(doubt: Array, old: Array, new: Array, moves: Array, beta: ArrayLike = 1) -> Array:
    """A score that rises while a chain lingers where its log-density is coarsely rounded.

    A chain from a far start passes through huge log-densities too, but it climbs as it does.
    """
    if not jnp.issubdtype(new.dtype, np.floating):
        return doubt
    raised = jnp.maximum(doubt + 1 - (new - old).astype(doubt.dtype) / 2, 0)
    coarse = is_coarse(jnp.minimum(beta, 1).astype(new.dtype) * new)
    return jnp.where(moves & (doubt < _PROOF), jnp.where(coarse, raised, 0), doubt)


def start_faults_of(positions: Position, log_density: Array | None) -> Faults:
    found = {"the start is NaN": has_nan(positions)}
    if log_density is not None:
        found["the log-density is NaN at the start"] = jnp.isnan(log_density)
        found["the log-density is -inf at the start"] = log_density == -np.inf
    return found


def faults_of(positions: Position, log_density: Array | None, doubt: Array | None) -> Faults:
    found = {"the position is not finite": not_finite(positions)}
    if log_density is not None and doubt is not None:
        found["the log-density is +inf"] = log_density == np.inf
        found[too_large(log_density.dtype)] = doubt >= _PROOF
    return found
