"""The Metropolis-Hastings rule. Each kind of proposal is a subclass."""

from abc import abstractmethod
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxmc.core.draws import log_uniform
from jaxmc.core.noise import Noise
from jaxmc.kernels.target import OnTarget, Walkers

ACCEPTANCE_RATE = "acceptance_rate"
PROPOSE, ACCEPT, COUPLE = range(3)  # streams of noise


class Metropolis(OnTarget):
    """Accept y with probability min(1, f(y) q(y, x) / (f(x) q(x, y))).

    Proposals see the values of the kernel's block, with the chains on the kernel's `axis`.
    """

    @abstractmethod
    def propose(self, noise: Noise, x: Any) -> Any:
        """A draw from q(x, .)."""

    def log_hastings(self, x: Any, y: Any) -> Array | float:
        """log q(y, x) - log q(x, y)."""
        return 0.0

    def propose_pair(self, noise: Noise, x: Any, other: Any) -> tuple[Any, Any]:
        return self.propose(noise, x), self.propose(noise, other)

    def step(self, noise: Noise, state: Walkers) -> tuple[Walkers, dict[str, Array]]:
        state, accepted = self._decide(noise, state, self.propose(noise, self.block.get(state.x)))
        return state, {ACCEPTANCE_RATE: accepted}

    def coupled_step(self, noise: Noise, state: Walkers, other: Walkers) -> tuple[Walkers, Walkers]:
        y, z = self.propose_pair(noise, self.block.get(state.x), self.block.get(other.x))
        return self._decide(noise, state, y)[0], self._decide(noise, other, z)[0]

    def _decide(self, noise: Noise, state: Walkers, value: Any) -> tuple[Walkers, Array]:
        y = self.block.put(state.x, value)
        log_density = self.evaluate(y)
        log_ratio = self.tempered(log_density - state.log_density)
        log_ratio += self.log_hastings(self.block.get(state.x), value)
        accepted = log_uniform(noise, len(log_ratio), ACCEPT) <= log_ratio
        # Outside the support, q may be anything.
        nans = jnp.isnan(log_ratio) & (log_density != -jnp.inf)
        return self.moved(state, y, log_density, accepted, nans), accepted
