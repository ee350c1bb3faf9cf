"""Maximal couplings: two draws, each from its own law, that are equal as often as can be."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from jaxmc.core.draws import categorical, log_uniform
from jaxmc.core.kernel import where_chains
from jaxmc.core.noise import Noise

_MOST_TRIES = 2**14  # at worst, 2 draws in 100,000 would take more; they keep their last try


def maximal_pair(
    noise: Noise,
    draw: Callable[[Noise, Any], Any],
    log_density: Callable[[Any, Any], Array],
    given: Any,
    other: Any,
    axis: int = -1,
) -> tuple[Any, Any]:
    """Draws given each of two conditions, by rejection. Chains are on `axis`.

    `log_density(given, value)` is that of `draw(noise, given)`, up to one constant.
    """

    def attempt(number: Any, source: Any, rival: Any) -> tuple[Any, Array]:
        """A draw, and whether it falls in the mass that the two laws share."""
        own = noise.fork(number)
        value = draw(own.fork(0), source)
        log_ratio = log_density(rival, value) - log_density(source, value)
        return value, log_uniform(own, len(log_ratio), 0) <= log_ratio

    def retry(loop: tuple[Array, Any, Array]) -> tuple[Array, Any, Array]:
        number, kept, done = loop
        value, shared = attempt(number, other, given)
        return number + 1, where_chains(done, kept, value, axis), done | ~shared

    first, shared = attempt(0, given, other)
    _, second, _ = lax.while_loop(
        lambda loop: ~loop[2].all() & (loop[0] <= _MOST_TRIES), retry, (jnp.int32(1), first, shared)
    )
    return first, second


def maximal_choices(noise: Noise, log_weights: Array, other: Array) -> tuple[Array, Array]:
    """Two indices into weights that are shaped (choice, chain), and need no normalising."""
    log_p, log_q = (_normalised(weights) for weights in (log_weights, other))
    first = categorical(noise, log_p, 0)
    log_ratio = jnp.take_along_axis(log_q - log_p, first[None], axis=0)[0]
    excess = jnp.maximum(jnp.exp(log_q) - jnp.exp(log_p), 0)
    same = (log_uniform(noise, len(first), 1) <= log_ratio) | ~(excess > 0).any(axis=0)
    return first, jnp.where(same, first, categorical(noise, jnp.log(excess), 2))


def _normalised(log_weights: Array) -> Array:
    shifted = log_weights - log_weights.max(axis=0, keepdims=True)
    return shifted - jnp.log(jnp.exp(shifted).sum(axis=0, keepdims=True))
