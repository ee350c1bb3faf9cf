import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit

from jaxmc import ising
from jaxmc.core import pytree
from jaxmc.ising.chances import Chance
from jaxmc.ising.rules import Rule


def fixed_point(chance):
    """Probabilities as whole numbers of 2**-42."""
    head, tail = chance.fixed_point()
    return (np.asarray(head, np.int64) << 31) + np.asarray(tail, np.int64)


def heat_bath_chance(beta, pull):
    return Rule(beta, None, None, metropolis=False).chance(pull)


@pytest.mark.parametrize("x64", [False, True])
def test_probabilities_are_right_and_rise_with_the_level(x64):
    dtype = np.float64 if x64 else np.float32
    for beta in 0, 1e-9, 1e-7, 0.125, 0.4375, 1, 3, 5, 50, 1e30:
        for field in 0, 0.5, -3, 1000, -1e30:
            with jax.enable_x64(x64), np.errstate(over="ignore"):
                up = fixed_point(
                    heat_bath_chance(dtype(beta), np.arange(-6, 7, dtype=dtype) + dtype(field))
                )
            pull = 2 * float(dtype(beta)) * (np.arange(-6, 7) + float(dtype(field)))
            rarer = np.where(pull > 0, 2**42 - up, up) / 2**42
            np.testing.assert_allclose(
                rarer, expit(-abs(pull)), rtol=4 * np.finfo(dtype).eps, atol=2**-42
            )
            assert np.all(np.diff(up) >= 0)


@pytree
class Rigged:
    """Noise that gives every chain one chosen 42-bit uniform."""

    head: jax.Array
    tail: jax.Array

    def bits(self, chain, site, stream=0):
        words = [(self.head >> i & 1) - 1 for i in range(11)] + [self.tail << 1]
        return [jnp.broadcast_to(word, chain.shape) for word in words[4 * stream :][:4]]


def test_a_spin_turns_up_exactly_below_its_threshold():
    """No simulation can see an error of 2**-42, so the uniform is put on both sides by hand."""
    step = jax.jit(lambda k, noise: k.positions(k.step(noise, k.repeat(jnp.ones(2), 1))[0])[0, 0])
    for field in -100, -12, -3, 0, 0.25, 4, 12, 100:
        kernel = ising.heat_bath(ising.graph([(0, 1)], 0.125, field), 1.0)
        threshold = fixed_point(heat_bath_chance(1.0, jnp.float32(0.125 + field)))
        near = threshold + np.array([-(2**31), -1, 0, 2**31])
        for uniform in 0, *near[(near >= 0) & (near < 2**42)], 2**42 - 1:
            spin = step(kernel, Rigged(*map(np.uint32, divmod(uniform, 2**31))))
            assert spin == (1 if uniform < threshold else -1)


@pytest.mark.parametrize("rare", [0, 2**-44, 1e-12, 1e-6, 0.01, 0.5, 0.875])
def test_a_real_chance_keeps_rare_events_on_both_sides(rare):
    """Of the 2**47 uniforms, bisection counts those under the chance."""
    for inverted in False, True:
        chance, low, high = Chance(jnp.float32(rare), jnp.bool_(inverted)), 0, 2**47
        while low < high:
            middle = (low + high) // 2
            below = chance.exceeds(jnp.uint32(middle >> 31), jnp.uint32(middle % 2**31 * 2))
            low, high = (middle + 1, high) if below else (low, middle)
        found = (2**47 - low if inverted else low) / 2**47
        assert found == pytest.approx(rare, rel=2**-22, abs=2**-47)
