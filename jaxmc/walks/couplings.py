"""The moves of two copies of a walk, which are `gap` apart, shaped (axis, chain).

Coordinates that agree move together. Others move in opposite directions, which changes their gap
by 2 or not at all. An odd gap is made even first: one copy pauses while the other moves. Each copy
uses uniforms that are at most mirrored or permuted, so it keeps its law.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.noise import Noise
from jaxmc.walks.fractions import mirrored
from jaxmc.walks.rule import Rule
from jaxmc.walks.spaces import Space, Torus


def axis(rule: Rule, space: Space, noise: Noise, gap: Array) -> tuple[Array, Array]:
    chosen, direction, pause = rule.roll(noise, gap.shape[1])
    own, other = jnp.take_along_axis(gap, chosen[None], axis=0)[0], chosen
    if isinstance(space, Torus) and rule.dim > 1:
        other = jnp.where(rule.stay == 0, _partner(space.sides, gap, chosen), chosen)
    staggered = own & 1 == 1
    if rule.drift is not None:  # under a strong drift, pauses shake the gap more than directions do
        shaken = 2 * (1 - rule.stay) * (1 - jnp.abs(rule.drift))
        staggered |= (own != 0) & (jnp.minimum(rule.stay, 1 - rule.stay) > shaken)[chosen]
    second = rule.along(
        other, mirrored(direction, _opposed(space, own)), mirrored(pause, staggered)
    )
    return rule.along(chosen, direction, pause), second


def diagonal(rule: Rule, space: Space, noise: Noise, gap: Array) -> tuple[Array, Array]:
    """A pause changes the parity of every gap, so it serves only those that nothing else can."""
    stuck = gap & 1 == 1
    if isinstance(space, Torus):
        stuck &= space.sides[:, None] & 1 == 0
    chains, opposed = gap.shape[1], _opposed(space, gap)
    return rule.across(noise, chains), rule.across(noise, chains, opposed, stuck.any(axis=0))


def _opposed(space: Space, gap: Array) -> Array:
    """Between walls, an odd gap waits for one: mirror images would reach theirs together."""
    return gap != 0 if isinstance(space, Torus) else (gap != 0) & (gap & 1 == 0)


def _partner(sides: Array, gap: Array, chosen: Array) -> Array:
    """With no pauses, odd gaps on even sides are mended in pairs: the copies move on two axes.

    The second copy takes the next such axis, in a cycle. One that is left over pairs up with the
    first odd side, around which any gap can close.
    """
    axes, even = lax.iota(np.int32, len(sides))[:, None], sides[:, None] & 1 == 0
    stuck = even & (gap & 1 == 1)
    helper = ~even & (axes == jnp.argmax(sides & 1).astype(np.int32))
    stuck |= helper & (stuck.sum(axis=0, keepdims=True) == 1)
    ahead = axes - chosen[None] + jnp.where(axes > chosen[None], 0, len(sides))
    following = chosen + jnp.where(stuck, ahead, len(sides)).min(axis=0)
    following = jnp.where(following < len(sides), following, following - len(sides))
    return jnp.where((stuck & (axes == chosen[None])).any(axis=0), following, chosen)
