import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jaxmc.ising.thresholds import thresholds
from scipy.special import expit

from jaxmc import ising
from jaxmc.core import pytree
from jaxmc.ising.update import WIDEST_BITWISE


def fixed_point(table):
    """Probabilities as whole numbers of 2**-42."""
    return (np.asarray(table.head, np.int64) << 31) + np.asarray(table.tail, np.int64)


@pytest.mark.parametrize("x64", [False, True])
def test_probabilities_are_right_and_rise_with_the_level(x64):
    dtype = np.float64 if x64 else np.float32
    for beta in 0, 1e-9, 1e-7, 0.125, 0.4375, 1, 3, 5, 50, 1e30:
        for field in 0, 0.5, -3, 1000, -1e30:
            with jax.enable_x64(x64):
                up = fixed_point(thresholds(dtype(beta), dtype(1), dtype(field), 6))
            pull = 2 * float(dtype(beta)) * (np.arange(-6, 7) + float(dtype(field)))
            rarer = np.where(pull > 0, 2**42 - up, up) / 2**42
            np.testing.assert_allclose(
                rarer, expit(-abs(pull)), rtol=4 * np.finfo(dtype).eps, atol=2**-42
            )
            assert np.all(np.diff(up) >= 0)


@pytree
class Rigged:
    """Noise that gives every chain one chosen 42-bit uniform, as each method reads it."""

    head: jax.Array
    tail: jax.Array

    def bits(self, chain, site, stream=0):
        if chain.ndim == 4:
            words = [self.head << 21, self.tail << 1] * 2
        else:
            words = [(self.head >> i & 1) - 1 for i in range(11)] + [self.tail << 1]
        return [jnp.broadcast_to(word, chain.shape) for word in words[4 * stream :][:4]]


@pytest.mark.parametrize("degree", [1, WIDEST_BITWISE + 1])
def test_a_spin_turns_up_exactly_below_its_threshold(degree):
    """No simulation can see an error of 2**-42, so the uniform is put on both sides by hand."""
    step = jax.jit(
        lambda kernel, noise: kernel.positions(
            kernel.step(noise, kernel.repeat(jnp.ones(2), 1))[0]
        )[0, 0]
    )
    for field in -100, -12, -3, 0, 0.3, 4, 12, 100:
        kernel = ising.heat_bath(ising.graph([(0, 1)] * degree, 0.01, field), 1.0)
        threshold = fixed_point(kernel.table)[-1]
        for uniform in {
            0,
            threshold - 2**31,
            threshold - 1,
            threshold,
            threshold + 2**31,
            2**42 - 1,
        }:
            if 0 <= uniform < 2**42:
                spin = step(kernel, Rigged(*map(np.uint32, divmod(uniform, 2**31))))
                assert spin == (1 if uniform < threshold else -1)
