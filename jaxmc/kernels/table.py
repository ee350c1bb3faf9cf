"""Inverting the cumulative sums of weights, in 64-bit integers whatever JAX's x64 setting.

A float32 sum absorbs any weight under 1e-7 of what came before it. Here the weights are scaled
to a total near 2**63 and added exactly, so each probability is right to 2**-60, apart from the
rounding of the weight itself. A 64-bit number is a pair of uint32 arrays, the high word first.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.noise import Noise
from jaxmc.core.xla import look_up, materialize

Wide = tuple[Array, Array]


def draw_indices(noise: Noise, weights: Array, samples: int) -> tuple[Array, Array]:
    """Indices drawn in proportion to the weights, and whether those were valid."""
    sums, valid = cumulative(weights)
    high, low, _, _ = noise.bits(lax.iota(np.uint32, samples))
    return invert(sums, (high, low)), valid


def cumulative(weights: Array) -> tuple[Wide, Array]:
    """The running sums of the scaled weights, and whether these are finite, >= 0 and not all 0."""
    shares = weights / weights.max()
    scaled = shares * (2.0**31 / shares.sum())
    valid = ((weights >= 0) & jnp.isfinite(scaled)).all() & (scaled.max() > 0)
    whole = jnp.floor(scaled)
    high, low = whole.astype(np.uint32), ((scaled - whole) * 2.0**32).astype(np.uint32)
    lows = lax.cumsum(low)
    return (lax.cumsum(high + (lows < low)), lows), valid  # a sum that wrapped carries one


def invert(sums: Wide, u: Wide) -> Array:
    """For each u / 2**64, how many of the sums are at most that fraction of the last."""
    highs, lows = sums
    size = len(highs)
    target = materialize(lambda: _fraction_of(u, (highs[-1], lows[-1])))

    # A guide table (Chen and Asau) cuts the range into equal cells, and says where each one's sums
    # begin. Bisection then has only the most crowded cell to get through.
    bits = min(max(size // 4, len(u[0]) // 16, 1).bit_length(), 30)

    def cell(high: Array) -> Array:
        return jnp.minimum(high >> (31 - bits), 2**bits - 1).astype(np.int32)

    crowds = jnp.zeros(2**bits, np.int32).at[cell(highs)].add(1, indices_are_sorted=True)
    guide = lax.cumsum(crowds) - crowds

    def bisect(state: tuple[Array, Array]) -> tuple[Array, Array]:
        index, stride = state
        probe = jnp.minimum(index + (stride - 1), size - 1)
        high, low = look_up(highs, probe), look_up(lows, probe)
        passed = (high < target[0]) | ((high == target[0]) & (low <= target[1]))
        return jnp.where(passed, index + stride, index), stride >> 1

    stride = jnp.int32(1) << (31 - lax.clz(crowds.max()))
    return lax.while_loop(lambda s: s[1] > 0, bisect, (look_up(guide, cell(target[0])), stride))[0]


def _fraction_of(u: Wide, total: Wide) -> Wide:
    """u * total / 2**64, rounded down by less than 3, and so always below the total."""
    u_high, u_low, t_high, t_low = jnp.broadcast_arrays(*u, *total)
    high, low = lax.mulhi(u_high, t_high), u_high * t_high
    for part in lax.mulhi(u_high, t_low), lax.mulhi(u_low, t_high):
        low += part
        high += low < part
    return high, low
