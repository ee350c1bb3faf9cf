"""Defaults and limits that estimates and samples share."""

import jax

MAX_STEPS = 10**7
MIN_CHAINS = 64  # fewer can't tell mixed chains from others


def default_chains(dim: int) -> int:
    """Enough to fill the device, and to see the covariance of the body."""
    return max(512 if jax.default_backend() == "cpu" else 8192, 64 * (dim // 32))
