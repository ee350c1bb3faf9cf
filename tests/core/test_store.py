"""Kept draws of runs that fill their store many times."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxmc
from jaxmc.core import Kernel, pytree, store
from jaxmc.core.light import Light


@pytree
class Stepwise(Kernel):
    def step(self, noise, state):
        return state + 1, {}


@pytree
class Blockwise(Light):
    def numbers(self, noise, chains):
        return jnp.ones(chains, np.int32)

    def move(self, numbers, state):
        return state + numbers


STARTS = np.arange(7, dtype=np.int32) * 10**6
OBSERVE = {"x": lambda x: x, "more": lambda x: {"odd": x % 2 == 1, "pair": jnp.stack([x, -x])}}


@pytest.fixture(autouse=True)
def small_windows(monkeypatch):
    monkeypatch.setattr(store, "_BURST", 2**9)
    monkeypatch.setattr(store, "_WINDOW", 2**11)


def assert_draws(trace, starts, burn_in, steps, thin):
    x = starts[..., None] + np.arange(burn_in + thin, burn_in + steps + 1, thin)
    expected = {"x": x, "more": {"odd": x % 2 == 1, "pair": np.stack([x, -x], axis=-1)}}
    jax.tree.map(np.testing.assert_array_equal, dict(trace), expected)


@pytest.mark.quick
@pytest.mark.parametrize("kernel", [Stepwise(), Blockwise()], ids=type)
@pytest.mark.parametrize("draws", [1, 96, 203])
def test_every_window_is_kept(key, monkeypatch, kernel, draws):
    for burn_in, thin, spare, chunk in [(0, 1, 0, 2**30), (5, 3, 2, 2**30), (70, 41, 0, 13)]:
        monkeypatch.setattr("jaxmc.core.runner._LONGEST_CHUNK", chunk)
        times = {"burn_in": burn_in, "steps": draws * thin + spare, "thin": thin}
        run = jaxmc.sample(key, kernel, starts=STARTS, observe=OBSERVE, keep=True, **times)
        assert_draws(run.trace, STARTS, **times)
        np.testing.assert_allclose(run.chain_mean["x"], np.mean(run.trace["x"], axis=1), 1e-6)


@pytest.mark.parametrize("kernel", [Stepwise(), Blockwise()], ids=type)
@pytest.mark.parametrize("outer", [lambda same: same, jax.jit], ids=["vmap", "jit"])
def test_under_transformations(key, kernel, outer):
    times, starts = {"burn_in": 3, "steps": 205, "thin": 2}, np.stack([STARTS, STARTS + 77])

    def trace(starts):
        return jaxmc.sample(key, kernel, starts=starts, observe=OBSERVE, keep=True, **times).trace

    assert_draws(outer(jax.vmap(trace))(starts), starts, **times)
