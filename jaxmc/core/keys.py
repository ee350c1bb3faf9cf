"""The keys that users' functions get."""

from functools import cache
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.extend.random import define_prng_impl

from jaxmc.core.xla import materialize


@cache
def fast_philox() -> Any:
    """JAX's `philox4x32`, bit for bit, but with the bits stored before they are used.

    Fused with the logarithm in a normal draw, each element is one long chain of operations, and
    the two together take twice as long.
    """

    def wrap(data: Array) -> Array:
        return jax.random.wrap_key_data(data, impl="philox4x32")

    def random_bits(data: Array, width: int, shape: tuple[int, ...]) -> Array:
        return materialize(lambda: jax.random.bits(wrap(data), shape, np.dtype(f"uint{width}")))

    return define_prng_impl(
        key_shape=(2,),
        seed=lambda seed: jax.random.key_data(jax.random.key(seed, impl="philox4x32")),
        split=lambda data, shape: jax.random.key_data(jax.random.split(wrap(data), shape)),
        fold_in=lambda data, word: jax.random.key_data(jax.random.fold_in(wrap(data), word)),
        random_bits=random_bits,
        name="jaxmc_philox4x32",
        tag="phx4",
    )
