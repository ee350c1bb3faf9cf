import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxmc.core import Noise
from jaxmc.core.noise import philox
from tests.exact import FALSE_ALARM

pytestmark = pytest.mark.quick


def words(text):
    return tuple(np.uint32(int(word, 16)) for word in text.split())


# The known-answer vectors that are distributed with Random123 (D. E. Shaw Research).
@pytest.mark.parametrize(
    ("counter", "key", "expected"),
    [
        ("0 0 0 0", "0 0", "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
        ("ffffffff " * 4, "ffffffff " * 2, "408f276d 41c83b0e a20bc7c6 6d5451fd"),
        (
            "243f6a88 85a308d3 13198a2e 03707344",
            "a4093822 299f31d0",
            "d16cfe09 94fdcceb 5001e420 24126ea1",
        ),
    ],
)
def test_philox_known_answers(counter, key, expected):
    assert philox(words(key), words(counter)) == words(expected)


def test_every_coordinate_of_the_counter_matters(key):
    root, far = Noise.from_key(key), np.array([0, 1, 2**16, 2**31, 2**32 - 1], np.uint32)
    blocks = [
        np.stack(noise.at(step).bits(far[:, None], far[None], stream), axis=-1).reshape(-1, 4)
        for noise in (root, root.fork(0), root.fork(1), root.fork(0).fork(0))
        for step in (0, 1, 2**24, 2**31, 2**32, 2**32 + 1, 2**55, -1)
        for stream in (0, 1, 254)
    ]
    blocks = np.concatenate(blocks)
    assert len(np.unique(blocks, axis=0)) == len(blocks)


@pytest.mark.parametrize("step", [0, 2**32 - 1, 2**33 - 1, -(2**32) - 1, -1])
def test_next_carries(key, step):
    noise = Noise.from_key(key)
    assert noise.at(step).next().bits(3, 4) == noise.at(step + 1).bits(3, 4)


def test_streams_are_bounded(key):
    with pytest.raises(ValueError, match="stream"):
        Noise.from_key(key).bits(0, 0, 255)


def test_neighbouring_seeds_chains_and_steps_are_independent():
    chains = jnp.arange(2**16)
    zero, one = (Noise.from_key(jax.random.key(seed)) for seed in (0, 1))
    base = zero.bits(chains)[0] >> 28
    for other in one.bits(chains), zero.next().bits(chains), zero.bits(chains + 2**16):
        assert stats.chisquare(np.bincount(16 * base + (other[0] >> 28))).pvalue > FALSE_ALARM


def test_any_kind_of_key(key):
    assert np.array_equal(Noise.from_key(jax.random.PRNGKey(2027)).key, Noise.from_key(key).key)
    first, second = (Noise.from_key(jax.random.key(seed, impl="rbg")).key for seed in (1, 2))
    assert not np.array_equal(first, second)
