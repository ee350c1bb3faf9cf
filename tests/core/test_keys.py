import jax
import numpy as np
import pytest

from jaxmc.core import Noise
from jaxmc.core.keys import fast_philox


@pytest.mark.quick
def test_users_keys_give_the_draws_of_jaxs_own_philox(key):
    def draws(key):
        first, second = jax.random.split(jax.random.fold_in(key, 7))
        return (
            jax.random.bits(first, (3, 2)),
            jax.random.bits(first, (), np.uint8),
            jax.random.permutation(second, 9),
            jax.random.gamma(second, 0.7, (2,)),
        )

    noise = Noise.from_key(key)
    ours, plain = (
        jax.jit(jax.vmap(draws))(noise.keys(5, impl)) for impl in (fast_philox(), "philox4x32")
    )
    for found, expected in zip(ours, plain, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-5 * (found.dtype.kind == "f"))
