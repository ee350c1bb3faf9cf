"""Random numbers from noise, elementwise, so that XLA fuses them into what uses them.

A float32 uniform from `jax.random` is a multiple of 2**-23, so it makes an event of probability
1e-12 happen 100,000 times too often. These keep their relative precision near zero.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike, DTypeLike

from jaxmc.core.noise import Noise


def uniform(noise: Noise, chain: ArrayLike, site: ArrayLike = 0, stream: int = 0) -> Array:
    """Uniform on (0, 1], from 64 bits: `u <= p` has probability p, to within p's rounding."""
    high, low, _, _ = noise.bits(chain, site, stream)
    dtype = jnp.result_type(float)
    return (high.astype(dtype) + (low.astype(dtype) + 0.5) * 2.0**-32) * 2.0**-32


def normal(noise: Noise, chain: ArrayLike, site: ArrayLike, stream: int, dtype: DTypeLike) -> Array:
    """Standard normal, and exactly symmetric, as a proposal must be. In float32, |x| < 5.5."""
    high, low, _, _ = noise.bits(chain, site, stream)
    odd = ((high.astype(np.int32) >> 7) | 1).astype(dtype)  # in (-2**24, 2**24)
    if np.dtype(dtype) == np.float64:
        odd += ((low.astype(np.int32) >> 3) | 1).astype(dtype) * 2.0**-28
    return 2**0.5 * lax.erf_inv(odd * 2.0**-24)


def categorical(noise: Noise, chain: Array, log_weights: Array, stream: int = 0) -> Array:
    """Per chain, an index into the first axis of `log_weights`, which is (choice, chain).

    The choices race with exponential clocks, so a rare one keeps its probability, which a
    cumulative sum would round away.
    """
    choices = lax.iota(np.uint32, len(log_weights))[:, None]
    u = uniform(noise, chain[None], choices, stream)
    clocks = -jnp.log1p(-jnp.minimum(u, 1 - jnp.finfo(u.dtype).epsneg))
    return jnp.argmax(log_weights - log_weights.max(axis=0)[None] - jnp.log(clocks), axis=0)
