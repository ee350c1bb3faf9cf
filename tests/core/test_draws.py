import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

from jaxmc.core import Noise, draws
from tests.exact import FALSE_ALARM, p_value


@pytest.mark.quick
@pytest.mark.parametrize(("rows", "chains"), [(1, 1), (3, 10), (2, 4096), (40, 1001)])
def test_words_are_the_blocks_laid_along_the_chains(key, rows, chains):
    noise = Noise.from_key(key)
    blocks = noise.bits(np.arange(-(-chains // 4))[None], np.arange(rows)[:, None], 5)
    plain = np.stack(blocks, axis=-1).reshape(rows, -1)[:, :chains]
    np.testing.assert_array_equal(jax.jit(lambda n: draws.words(n, rows, chains, 5))(noise), plain)


@pytest.mark.quick
def test_the_normal_quantile_is_right_and_symmetric_at_every_value():
    x = np.arange(1, 2**24, 2, dtype=np.float32) / 2**24
    quantile = jax.jit(draws._normal_quantile)
    np.testing.assert_allclose(quantile(x), 2**0.5 * special.erfinv(x.astype(float)), rtol=1e-6)
    np.testing.assert_array_equal(quantile(-x), -quantile(x))
    ends = draws._odd(jnp.array([0, 2**31 - 1, 2**31, 2**32 - 1], np.uint32), np.float32)
    np.testing.assert_array_equal(ends * 2**24, [1, 2**24 - 1, 1 - 2**24, -1])


@pytest.mark.parametrize("x64", [False, True])
def test_laws(key, x64):
    noise, weights = Noise.from_key(key), np.array([0.5, 0, 0.2, 0.3])
    with jax.enable_x64(x64):
        normals = np.asarray(draws.normals(noise, 2, 100_000, 0, jnp.result_type(float)))
        uniforms = np.asarray(draws.uniforms(noise, 2, 100_000, 1))
        logits = jnp.log(jnp.tile(weights[:, None], 100_000)) + 7
        choices = np.asarray(draws.categorical(noise, logits, 2))
        whole = np.asarray(draws.below(noise, jnp.full(100_000, 3 * 2**29), 3))
    assert stats.kstest(normals.ravel(), "norm").pvalue > FALSE_ALARM
    assert stats.kstest(uniforms.ravel(), "uniform").pvalue > FALSE_ALARM
    assert p_value(choices, weights) > FALSE_ALARM
    assert p_value(whole % 3, np.full(3, 1 / 3)) > FALSE_ALARM  # 32 bits would give 3 : 3 : 2


def test_no_fork_shares_the_noise_of_the_start_or_of_a_run(key):
    noise = Noise.from_key(key)
    others = [
        noise,
        noise.for_start(),
        *(f(i) for f in (noise.fork, noise.for_run) for i in range(3)),
    ]
    assert len({tuple(np.asarray(other.key)) for other in others}) == len(others)
