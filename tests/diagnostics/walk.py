"""A monotone kernel that is no Ising model, with its transition matrix."""

import jax.numpy as jnp
import numpy as np

from jaxmc.core import Kernel, Order, pytree, static


@pytree
class Walk(Kernel):
    """On 0, ..., top: up with probability `up`, else down, staying put at the ends."""

    up: float
    top: int = static()

    def step(self, noise, state):
        uniform = (noise.bits(jnp.arange(len(state)))[0] >> 8) / 2**24
        return jnp.clip(state + jnp.where(uniform < self.up, 1, -1), 0, self.top), {}

    def order(self):
        return Order(0, self.top, jnp.positive)

    def matrix(self):
        states, identity = np.arange(self.top + 1), np.eye(self.top + 1)
        higher, lower = (identity[np.clip(states + move, 0, self.top)] for move in (1, -1))
        return self.up * higher + (1 - self.up) * lower

    def stationary(self):
        weights = (self.up / (1 - self.up)) ** np.arange(self.top + 1)
        return weights / weights.sum()
