"""Defaults and limits that estimates and samples share."""

import jax
from jax import Array

from jaxmc.core.noise import Noise
from jaxmc.host.checks import is_traced

MAX_STEPS = 10**7
MIN_CHAINS = 64  # fewer can't tell mixed chains from others


def default_chains(dim: int) -> int:
    """Enough to fill the device, and to see the covariance of the body."""
    return max(512 if jax.default_backend() == "cpu" else 8192, 64 * (dim // 32))


def host_noise(caller: str, key: Array) -> Noise:
    if is_traced(noise := Noise.from_key(key)):
        raise TypeError(f"{caller} decides on the host when to stop: call it outside jit and vmap")
    return noise
