"""Users' numbers as the leaves of a kernel."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.host.checks import is_traced, numbers


def parameter(name: str, value: Any, least: float = -np.inf) -> Array:
    """One real number as a kernel's leaf: 1, 1.0 and np.float64(1) all get the same type."""
    number = numbers(name, value, scalar=True)
    dtype = jnp.result_type(float)
    if is_traced(number):
        return number.astype(dtype)
    if number < least:
        raise ValueError(f"{name} must be at least {least:g}; got {number:g}")
    return jax.device_put(number.astype(dtype))
