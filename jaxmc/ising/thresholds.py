"""The heat-bath probabilities in fixed point."""

from functools import partial
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.core.trees import pytree

HEAD_BITS = 11
TAIL_BITS = 31


@pytree
class Thresholds:
    """P(s_u = +1) = (head + tail / 2**31) / 2**11, for each level sum(sign_uv s_v) in turn.

    Levels run from -reach to reach. The tail may be 2**31 itself, so that a probability of 1 needs
    no carry into a twelfth bit of the head.
    """

    valid: Array  # whether beta and the model's numbers are in range; they may have been traced
    head: Array
    tail: Array
    planes: Array  # (bit, level): the head's bits, lowest first, each filling a word

    @property
    def reach(self) -> int:
        return len(self.head) // 2


@jax.custom_jvp
def _not_differentiable(numbers: Any) -> Any:
    return numbers


@_not_differentiable.defjvp
def _refuse(*_: Any) -> NoReturn:
    # Spins are piecewise constant in these numbers, so JAX would report a derivative of 0.
    raise TypeError(
        "Ising samples can't be differentiated in beta, coupling or field: estimate a derivative "
        "from fluctuations, or pass the number through jax.lax.stop_gradient"
    )


@partial(jax.jit, static_argnames="reach")
def thresholds(beta: Array, coupling: Array, field: Array, reach: int) -> Thresholds:
    """Tabulate p = 1 / (1 + exp(-2 beta (J level + h))), to within 2**-42.

    The smaller of p and 1 - p is the one computed: floats near 1 can't tell rare flips from none.
    """
    beta, coupling, field = _not_differentiable((jnp.asarray(beta, field.dtype), coupling, field))
    pull = 2 * beta * (coupling * jnp.arange(-reach, reach + 1, dtype=beta.dtype) + field)
    odds = jnp.exp(-jnp.abs(pull))
    scaled = odds / (1 + odds) * 2.0**HEAD_BITS
    head = jnp.floor(scaled)
    tail = jnp.round((scaled - head) * 2.0**TAIL_BITS).astype(np.uint32)
    head = head.astype(np.uint32)
    head = jnp.where(pull > 0, np.uint32(2**HEAD_BITS - 1) - head, head)
    tail = jnp.where(pull > 0, np.uint32(2**TAIL_BITS) - tail, tail)
    planes = -((head[None] >> np.arange(HEAD_BITS, dtype=np.uint32)[:, None]) & 1)
    valid = (beta >= 0) & jnp.isfinite(jnp.stack([beta, coupling, field])).all()
    return Thresholds(valid & ~jnp.isnan(pull).any(), head, tail, planes)
