"""The probability that a spin turns up, given the pull sum(J_uv s_v) + h_u on it."""

import jax.numpy as jnp
from jax import Array

from jaxmc.core.trees import pytree, static
from jaxmc.ising.chances import Chance

HOLD = 1 / 8
"""How often a move is skipped, where always making it would leave a chain periodic or reducible."""


@pytree
class Rule:
    """Heat bath or Metropolis, with the model's coupling and field where they are single numbers.

    Both turn a spin up if a uniform is below its chance, so copies with the same noise agree as
    often as they can.
    """

    beta: Array
    coupling: Array
    field: Array
    metropolis: bool = static()

    def chance(self, pull: Array, up: Array | None = None) -> Chance:
        """For a spin that is `up` or not. By default it points along the pull."""
        odds = jnp.exp(-2 * self.beta * jnp.abs(pull))
        if not self.metropolis:
            return Chance(odds / (1 + odds), pull > 0)
        leaving = (1 - HOLD) * odds
        return Chance(
            leaving if up is None else jnp.where(up == (pull > 0), leaving, HOLD), pull > 0
        )
