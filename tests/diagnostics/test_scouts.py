"""With default settings, a missed mode withdraws the upper bound, and a heavy tail doesn't."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.tree_util import Partial

import jaxmc

pytestmark = pytest.mark.slow


def normal(x):
    return -jnp.sum(x**2) / 2


def family(shares, shift, width, x):
    """One function, compiled once for each dimension, that can be any of the targets."""
    second = jnp.log(4.0) + normal((x - shift) / width) - x.size * jnp.log(width)
    logs = [normal(x), -jnp.abs(x).sum(), -2 * jnp.log1p(x**2 / 3).sum(), second]
    return jax.nn.logsumexp(jnp.where(shares, jnp.stack(logs), -jnp.inf))


def study(key, size, members, shift=0.0, width=1.0, **options):
    shares = np.array([name in members for name in ("normal", "laplace", "student", "second")])
    kernel = jaxmc.random_walk(Partial(family, shares, shift, width))
    return jaxmc.mixing(key, kernel, np.zeros(size), **options)


@pytest.mark.parametrize("size", [1, 10])
def test_far_modes_are_found_and_tails_raise_no_alarm(key, size):
    for shift in (20.0, -300.0, 3000.0):
        mix = study(key, size, ("normal", "second"), shift)
        assert mix.t_mix[1] == math.inf
        assert np.all(mix.upper == 1)
        assert "another mode" in mix.reason
        assert np.abs(mix.stuck - shift).max() < 6
    for name in ("normal", "laplace", "student"):
        mix = study(key, size, (name,))
        assert mix.reason is None
        assert mix.stuck is None


def test_without_scouts_the_missed_mode_goes_unseen(key):
    mix = study(key, 1, ("normal", "second"), 20.0, scouts=False)
    assert mix.t_mix[1] < 10
    assert "scouts: none" in repr(mix)


@pytest.mark.parametrize(("size", "width"), [(3, 0.1), (10, 0.5)])
def test_a_narrow_far_mode(key, size, width):
    assert "another mode" in study(key, size, ("normal", "second"), 20.0, width).reason


def labelled(distance, p):
    return normal(p["x"] - distance * (2 * p["z"] - 1))


def by_density(distance):
    joint = Partial(labelled, distance)
    return {"z": jaxmc.gibbs(joint, values=2), "x": jaxmc.random_walk(joint, 2.0)}


def draw_x(distance, key, p):
    return distance * (2 * p["z"] - 1) + jax.random.normal(key)


def draw_z(distance, key, p):
    return jax.random.bernoulli(key, jax.nn.sigmoid(2 * distance * p["x"]))


def by_conditionals(distance):
    return {"x": Partial(draw_x, distance), "z": Partial(draw_z, distance)}


@pytest.mark.parametrize("updates", [by_density, by_conditionals])
def test_a_mode_that_needs_another_label_and_other_reals_at_once(key, updates):
    near, far = (jaxmc.mixing(key, jaxmc.gibbs(updates(d)), {"x": d, "z": 1}) for d in (1.0, 10.0))
    assert near.reason is None
    assert not far.stuck["z"].any()


def test_a_wide_mode_around_a_narrow_one(key):
    assert "another mode" in study(key, 10, ("normal", "second"), width=100.0).reason


@pytest.mark.parametrize(
    ("log_density", "start"),
    [
        (lambda x: jnp.where(x > 0, -jnp.log(x) / 2 - x, -jnp.inf), 1.0),
        (lambda x: normal(x[0]) + normal(x[1] - x[0] ** 2), [1.0, 1.0]),
    ],
    ids=["a pole at the edge of the support", "a curved ridge"],
)
def test_awkward_single_modes_raise_no_alarm(key, log_density, start):
    assert jaxmc.mixing(key, jaxmc.random_walk(log_density), start).reason is None


def test_gibbs_can_be_reducible(key):
    kernel = jaxmc.gibbs(lambda x: jnp.where(x[0] == x[1], 0.0, -jnp.inf), values=2)
    mix = jaxmc.mixing(key, kernel, [0, 0, 0])  # the last coordinate is free
    assert mix.t_mix[1] == math.inf
    assert np.all(mix.stuck[:, :2] == 1)


def two_wells(depth, n):
    return -depth * jnp.minimum(jnp.abs(n), jnp.abs(n - 60)) - (1 - depth) * jnp.abs(n)


def step_aside(key, n):
    return n + jax.random.randint(key, (), -2, 3)


@pytest.mark.parametrize("depth", [0.0, 1.0])
def test_whole_numbers_are_searched_with_the_kernels_own_moves(key, depth):
    kernel = jaxmc.metropolis_hastings(Partial(two_wells, depth), step_aside, symmetric=True)
    assert (jaxmc.mixing(key, kernel, 0).stuck is not None) == bool(depth)


def test_a_step_without_a_density(key):
    def two_basins(key, x):
        return 5 * jnp.sign(x) + x / 2 + jax.random.normal(key) / 10

    assert jaxmc.mixing(key, jaxmc.from_step(two_basins), 10.0).stuck.max() < 0


def test_the_users_own_scouts(key):
    kernel = jaxmc.from_step(lambda key, n: 2 * (n // 2) + jax.random.bernoulli(key))
    assert jaxmc.mixing(key, kernel, 0, scouts=[0, 1, 1]).reason is None
    assert jaxmc.mixing(key, kernel, 0, scouts=[0, 1, 7]).stuck.tolist() in ([6], [7])
    anywhere = jaxmc.mixing(key, kernel, 0, scouts=lambda key: jax.random.randint(key, (), 0, 4))
    assert set(anywhere.stuck.tolist()) == {2, 3}
    with pytest.raises(ValueError, match="among the scouts, the start is NaN in chain 1"):
        jaxmc.mixing(key, kernel, 0.0, scouts=[0.0, np.nan])
