"""Each bit trick beside its plain twin."""

import jax
import numpy as np
import pytest

from jaxmc.ising.bits import by_count, count_bits, to_word


def random_words(*shape):
    return np.random.default_rng(shape).integers(2**32, size=shape, dtype=np.uint32)


def unpacked(words):
    return np.asarray(words)[..., None] >> np.arange(32, dtype=np.uint32) & 1


@pytest.mark.parametrize("count", [1, 2, 3, 4, 7, 8, 16])
def test_by_count(count):
    words = random_words(count, 500)
    words[:, :2] = [0, 2**32 - 1]
    expected = [unpacked(words).sum(0) == n for n in range(count + 1)]
    np.testing.assert_array_equal(unpacked(by_count(list(words))), expected)


@pytest.mark.parametrize("one_thread", [False, True])
@pytest.mark.parametrize("rows", [1, 15, 16, 17, 15 * 15 * 17, 4099, 70_001])
def test_count_bits(rows, one_thread):
    words = random_words(2, rows, 3)
    words[..., 0] = 2**32 - 1  # the counters are as full as they can be
    counts = jax.jit(
        lambda x: count_bits(lambda: x[:, :, None], lambda: x[:, :1, None], one_thread=one_thread)
    )(words)
    np.testing.assert_array_equal(
        counts.swapaxes(1, 2), unpacked(words).sum(1) + unpacked(words[:, 0])
    )


def test_to_word():
    words = random_words(9)
    np.testing.assert_array_equal(to_word(jax.numpy.asarray(unpacked(words) > 0), 1), words)
