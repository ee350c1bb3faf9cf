import itertools
import math
import time

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jaxmc
from jaxmc import ising, optimize
from jaxmc.core import Kernel, pytree
from jaxmc.optimize.schedules import for_couplings

EDGES = np.array(list(itertools.combinations(range(8), 2)))
WEIGHTS = np.random.default_rng(0).normal(size=len(EDGES))
SPINS = np.array(list(itertools.product([-1, 1], repeat=8)))


def glass(scale=1.0):
    return ising.heat_bath(ising.graph(EDGES, scale * WEIGHTS), beta=1.0)


def energy(spins):
    return -np.apply_along_axis(math.fsum, -1, np.asarray(spins)[..., EDGES].prod(-1) * WEIGHTS)


@pytree
class Probe(Kernel):
    """Its position is its count of steps, its last beta, and the sum of its betas."""

    beta: float
    best_step: float

    def step(self, noise, state):
        return (state[0] + 1, jnp.full_like(state[1], self.beta), state[2] + self.beta), {}

    def energy_of(self, state):
        return jnp.abs(state[0] - self.best_step)


def probe(key, best_step=1e6, **options):
    return optimize.anneal(key, Probe(1.0, float(best_step)), (0.0, 0.0, 0.0), chains=2, **options)


@pytest.mark.quick
@pytest.mark.parametrize("scale", [1, 1e-6, 1e6])
def test_a_glass_reaches_its_ground_state_at_any_scale(key, scale):
    result = optimize.anneal(key, glass(scale), sweeps=100)
    assert energy(result.solution) == energy(SPINS).min()
    np.testing.assert_allclose(result.energies / scale, energy(result.positions), rtol=1e-5)
    reference = optimize.anneal(key, glass(), sweeps=100)
    np.testing.assert_allclose(np.multiply(result.betas, scale), reference.betas, rtol=1e-5)


def test_each_scale_of_the_weights_gets_its_time():
    edges, shares = np.array([(0, 1), (2, 3)]), np.linspace(0, 1, 1000)
    betas = for_couplings(edges, np.array([1e6, 1e-6]), np.zeros(4))(shares)
    assert (np.diff(betas) >= 0).all()
    for weight in 1e6, 1e-6:
        assert np.mean((betas * weight > 1) & (betas * weight < 4)) > 0.4


@pytest.mark.parametrize(
    "schedule",
    [
        optax.linear_schedule(0.0, 2.0, 4000),
        lambda step: math.sqrt(step) if step < 3000 else 1.0,
        lambda step: 0.5,
    ],
)
def test_every_step_gets_its_own_beta(key, schedule):
    steps, last, total = probe(key, sweeps=5000, schedule=schedule).solution
    betas = np.array([schedule(step) for step in range(5000)], np.float32)
    assert (steps, last) == (5000, betas[-1])
    np.testing.assert_allclose(total, np.cumsum(betas)[-1], rtol=1e-6)


def test_the_best_state_is_kept_and_not_the_last(key):
    assert probe(key, 37, sweeps=100, schedule=(1, 2)).solution[0] == 37
    assert probe(key, 37, sweeps=100, schedule=(1, 2), thin=10).solution[0] == 40
    assert probe(key, 200, sweeps=103, schedule=(1, 2), thin=10).solution[0] == 103


def test_it_stops_at_the_target(key):
    result = probe(key, 500, sweeps=10**6, schedule=(1, 2), target=20)
    assert (result.sweeps, result.value) == (480, 20)


@pytest.mark.parametrize("sweeps", [None, 10**9])
def test_cooling_ends_within_the_seconds(key, monkeypatch, sweeps):
    clock, take = [0.0], jaxmc.core.runner.Runner._take

    def slowing(runner, count):
        take(runner, count)
        clock[0] += 1e-4 + count * (1e-3 if runner.steps < 1000 else 2e-3)

    monkeypatch.setattr(jaxmc.core.runner.Runner, "_take", slowing)
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    result = probe(key, seconds=5, sweeps=sweeps, schedule=(1, 7))
    assert result.solution[1] == 7
    assert 4.9 < result.seconds <= 5


def test_other_budgets_and_schedules_do_not_recompile(key, compilations):
    first = optimize.anneal(key, glass(), sweeps=50).energies
    compilations.clear()
    optimize.anneal(
        jax.random.key(1), glass(3.0), sweeps=3000, schedule=(0.1, 2), thin=3, target=-9
    )
    optimize.anneal(key, glass(), seconds=0.01)
    assert not compilations
    np.testing.assert_array_equal(optimize.anneal(key, glass(), sweeps=50).energies, first)


def rastrigin(scale, x):
    return -scale * (5 + jnp.sum((x - 1) ** 2 + 10 * (1 - jnp.cos(2 * np.pi * (x - 1)))))


@pytest.mark.parametrize(("step", "scale"), [(1.0, 1.0), (None, 1.0), (None, 1e-6), (None, 1e6)])
def test_a_continuous_function_with_many_minima(key, step, scale):
    kernel = jaxmc.random_walk(jax.tree_util.Partial(rastrigin, scale), step)
    result = optimize.anneal(key, kernel, lambda key: 4 * jax.random.normal(key, (2,)) - 3)
    np.testing.assert_allclose(result.solution, 1, atol=1e-3)
    np.testing.assert_allclose(result.value, 5 * scale, rtol=1e-4)


def test_a_far_start_does_not_end_the_cooling_early(key):
    kernel = jaxmc.random_walk(jax.tree_util.Partial(rastrigin, 1.0))
    result = optimize.anneal(key, kernel, starts=np.full((256, 2), 1e6), sweeps=3000)
    np.testing.assert_allclose(result.solution, 1, atol=1e-3)
    assert result.betas[1] > 1000


def test_a_coarsely_rounded_log_density_is_no_fault(key):
    kernel = jaxmc.random_walk(jax.tree_util.Partial(rastrigin, 1e6))
    assert optimize.anneal(key, kernel, starts=np.ones((256, 2)), sweeps=100).value == 5e6


def test_ctrl_c_returns_the_best_so_far(key, press_ctrl_c):
    press_ctrl_c()
    result = optimize.anneal(key, glass(), sweeps=10**9, thin=10**9)
    assert result.interrupted
    assert 20 < result.sweeps < 10**4
    np.testing.assert_allclose(result.energies, energy(result.positions), atol=1e-5)
    press_ctrl_c(times=2)
    with pytest.raises(KeyboardInterrupt):
        optimize.anneal(key, glass(), sweeps=10**9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sweeps": 0}, "sweeps must be at least 1"),
        ({"seconds": 0}, "seconds must be above 0"),
        ({"schedule": (3, 1)}, "first <= last"),
        ({"schedule": lambda step: 5 - step}, "0 or more"),
        ({"schedule": lambda step: 1, "seconds": 1}, "needs sweeps"),
    ],
)
def test_bad_options(key, options, message):
    with pytest.raises(ValueError, match=message):
        probe(key, **options)


def test_kernels_that_cannot_be_annealed(key):
    with pytest.raises(TypeError, match="with a beta"):
        optimize.anneal(key, jaxmc.from_step(lambda key, x: x), 0.0)
    with pytest.raises(ValueError, match="one energy per chain"):
        optimize.anneal(key, ising.heat_bath(ising.lattice((4,)).replace(replicas=2), 1.0))
