import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.tree_util import Partial
from scipy import stats

import jaxmc
from jaxmc.core import Noise
from tests.exact import FALSE_ALARM, SIGMAS, p_value
from tests.grid import Grid

COVARIANCE = np.array([[4.0, 1.2, 0], [1.2, 1, -0.1], [0, -0.1, 0.25]])


def normal(x):
    return -jnp.sum(x**2) / 2


def flat(x):
    return 0.0


def is_standard(columns):
    """Whether (point, coordinate) looks like independent standard normals."""
    columns = np.asarray(columns, np.float64).reshape(len(columns), -1)
    error = np.abs(np.corrcoef(columns.T) - np.eye(columns.shape[1])).max()
    fit = min(stats.kstest(column, "norm").pvalue for column in columns.T)
    return fit > FALSE_ALARM and error < SIGMAS / len(columns) ** 0.5


@pytest.mark.quick
@pytest.mark.parametrize("x64", [False, True])
def test_the_law_after_some_steps_is_that_of_the_grid(key, x64):
    grid = Grid(lambda x: -(x**2) / 2, scale=0.5, start=3.0)
    with jax.enable_x64(x64):
        run = jaxmc.sample(key, jaxmc.random_walk(normal, 0.5), 3, chains=200_000, steps=12)
        assert run.final.dtype == (np.float64 if x64 else np.float32)
    assert p_value(grid.cells(run.final), grid.law(12)) > FALSE_ALARM


def test_the_grid_chain_is_reversible_and_mixes_in_62_steps():
    grid = Grid(lambda x: -(x**2) / 2, scale=0.5, start=10.0)
    flow = grid.stationary[:, None] * grid.matrix
    np.testing.assert_allclose(flow, flow.T, atol=1e-17)
    assert np.argmax(grid.distances(80) <= 0.25) == 62


@pytest.mark.parametrize(
    ("scale", "root"),
    [
        (2, 2 * np.eye(3)),
        ([1, 2, 3], np.diag([1, 2, 3])),
        ((1, 2, 3), np.diag([1, 2, 3])),
        (COVARIANCE, np.linalg.cholesky(COVARIANCE)),
    ],
)
def test_steps_and_coupled_steps_have_the_given_covariance(key, scale, root):
    kernel, count = jaxmc.random_walk(flat, scale), 50_000
    apart = np.array([1.0, -0.5, 0.2], np.float32)
    assert is_standard(
        jaxmc.sample(key, kernel, np.zeros(3), chains=count, steps=1).final @ np.linalg.inv(root).T
    )
    starts = (kernel.repeat(jnp.asarray(x), count) for x in (0 * apart, apart))
    x, y = map(kernel.positions, jax.jit(kernel.coupled_step)(Noise.from_key(key), *starts))
    assert is_standard(x @ np.linalg.inv(root).T)
    assert is_standard((y - apart[None]) @ np.linalg.inv(root).T)
    overlap = 2 * stats.norm.cdf(-np.linalg.norm(np.linalg.solve(root, apart)) / 2)
    assert stats.binomtest(int((x == y).all(axis=1).sum()), count, overlap).pvalue > FALSE_ALARM


def test_a_scale_shaped_like_an_array_position(key):
    scale = np.arange(1, 7).reshape(2, 3)
    run = jaxmc.sample(key, jaxmc.random_walk(flat, scale), 0 * scale, chains=20_000, steps=1)
    assert is_standard(run.final / scale[None])


def test_a_pytree_with_a_scale_for_each_entry(key):
    start = {"a": 0, "b": np.zeros((2, 2)), "c": np.zeros(2, np.float16)}
    kernel = jaxmc.random_walk(flat, {"a": 2, "b": [1, 3], "c": 1})
    final = jaxmc.sample(key, kernel, start, chains=20_000, steps=1).final
    assert final["c"].dtype == np.float16
    steps = [final["a"][:, None] / 2, (final["b"] / np.array([1, 3])).reshape(-1, 4), final["c"]]
    assert is_standard(np.hstack(steps))


@pytest.mark.parametrize(("size", "rate"), [(1e-6, None), (1, 0.7), (1e6, None)])
def test_the_scale_adapts_to_the_target_rate(key, size, rate):
    kernel = jaxmc.random_walk(Partial(lambda s, x: normal(x / s), size), target_acceptance=rate)
    run = jaxmc.sample(key, kernel, 0.0, burn_in=200, steps=50)
    # On a normal target, a scale of s deviations is accepted at the rate 2 atan(2 / s) / pi.
    exact = 2 * np.arctan(2 * size / run.tuned.scale[0]) / np.pi
    assert exact == pytest.approx(rate or 0.44, abs=0.01)
    assert run.info["acceptance_rate"] == pytest.approx(exact, abs=0.01)
    assert is_standard(run.final / size)


@pytest.mark.parametrize(("chains", "burn_in", "spread"), [(4096, None, 1.3), (1, 20_000, 6)])
def test_the_covariance_adapts(key, chains, burn_in, spread):
    root = np.linalg.cholesky([[1, 0.999, 0], [0.999, 1, 0], [0, 0, 1]]) * [[100], [1], [0.01]]
    whiten = np.linalg.inv(root)
    kernel = jaxmc.random_walk(lambda x: normal(whiten @ x))
    run = jaxmc.sample(key, kernel, [500, -3, 1], chains=chains, burn_in=burn_in, steps=1)
    variances = np.linalg.eigvalsh(whiten @ np.asarray(run.tuned.scale, float) @ whiten.T)
    assert variances[-1] / variances[0] < spread
    assert chains == 1 or is_standard(run.final @ whiten.T)


def test_in_many_dimensions_each_coordinate_adapts(key):
    sizes = np.geomspace(1, 10, 300)
    kernel = jaxmc.random_walk(lambda x: normal(x / sizes))
    run = jaxmc.sample(key, kernel, np.zeros(300), chains=512, burn_in=3000, steps=100)
    ratios = run.tuned.scale / sizes
    assert ratios.max() / ratios.min() < 2
    assert run.info["acceptance_rate"] == pytest.approx(0.234, abs=0.02)


def test_adaptation_ends_with_burn_in_and_works_under_jit(key):
    def run(steps):
        return jaxmc.sample(key, jaxmc.random_walk(normal), np.ones(2), burn_in=50, steps=steps)

    short, long, traced = run(1), run(200), jax.jit(run, static_argnums=0)(1)
    assert not short.tuned.adapts()
    np.testing.assert_array_equal(short.tuned.scale, long.tuned.scale)
    np.testing.assert_allclose(traced.tuned.scale, short.tuned.scale, atol=0.1)


def test_chains_that_fall_behind_are_restarted(key):
    data = 1e-4 * np.random.default_rng(0).normal(5, 0.6, 48)

    def log_posterior(x):
        return normal((data - x[0]) * jnp.exp(-x[1])) - len(data) * x[1]

    run = jaxmc.sample(key, jaxmc.random_walk(log_posterior), [0, 0], steps=1)
    scaled = np.sum((data - data.mean()) ** 2) * np.exp(-2 * np.asarray(run.final[:, 1], float))
    assert stats.kstest(scaled, stats.chi2(47).cdf).pvalue > FALSE_ALARM
    assert "were restarted" in repr(run)


def test_chains_in_another_mode_are_left_there(key):
    kernel = jaxmc.random_walk(lambda x: jnp.logaddexp(normal(x), normal((x - 2000) / 30) - 8))
    run = jaxmc.sample(key, kernel, starts=np.repeat([0.0, 2000.0], [90, 10]), steps=1)
    assert np.sum(run.final > 1000) == 10


def test_the_default_burn_in_lasts_until_the_chains_settle(key):
    def run(key):
        kernel, observe = jaxmc.random_walk(normal), {"x2": lambda x: jnp.mean(x**2)}
        return jaxmc.sample(key, kernel, np.full(50, 100), chains=512, observe=observe)

    found = run(key)
    assert found.burn_in > 1000
    assert abs(found.mean["x2"] - 1) < SIGMAS * found.stderr["x2"]
    assert np.isnan(jax.jit(run)(key).mean["x2"])  # a traced run can't be extended


def test_chains_recover_from_the_pull_of_their_own_covariance(key):
    run = jaxmc.sample(key, jaxmc.random_walk(normal), np.ones(100), chains=1024, steps=1)
    assert run.burn_in <= 7000
    assert stats.kstest(np.sum(run.final**2, axis=1), stats.chi2(100).cdf).pvalue > FALSE_ALARM


def test_a_batch_of_tuned_kernels_has_a_batch_of_scales(key):
    def tuned(key, rate):
        kernel = jaxmc.random_walk(normal, target_acceptance=rate)
        return jaxmc.sample(key, kernel, np.zeros(2), chains=512, burn_in=200, steps=1).tuned

    scales = jax.vmap(tuned)(jax.random.split(key, 3), jnp.array([0.2, 0.4, 0.6])).scale
    np.testing.assert_allclose(scales, scales.mT, rtol=1e-5)
    assert np.all(np.diff(scales[:, 0, 0]) < 0)


def test_tempering_gives_far_modes_their_weights(key):
    def modes(x):
        return jnp.logaddexp(jnp.log(0.2) + normal(x), jnp.log(0.8) + normal(x - 20 / x.size**0.5))

    for size, count, steps in ((1, 5, 400), (10, 12, 3000)):
        kernel = jaxmc.parallel_tempering(jaxmc.random_walk(modes), np.geomspace(1, 0.01, count))
        run = jaxmc.sample(key, kernel, np.zeros(size), chains=1024, steps=steps)
        far = int(np.sum(run.final.sum(axis=1) > 10 * size**0.5))
        assert stats.binomtest(far, 1024, 0.8).pvalue > FALSE_ALARM
        assert run.info["acceptance_rate"].shape == (count,)


def test_blocks_of_a_dict_adapt_within_gibbs(key):
    def log_density(x):
        mean = jnp.where(x["z"], 1.0, -1.0)
        return jnp.where(x["z"], np.log(3), 0) + normal(x["near"] - mean) + normal(x["far"] / 100)

    walk = jaxmc.random_walk(log_density)
    kernel = jaxmc.gibbs({"near": walk, "far": walk, "z": jaxmc.gibbs(log_density, values=2)})
    run = jaxmc.sample(key, kernel, {"near": 0, "far": [0, 0], "z": 0}, burn_in=300, steps=20)
    final = run.final
    assert stats.binomtest(int(final["z"].sum()), 4096, 0.75).pvalue > FALSE_ALARM
    assert is_standard(np.c_[final["near"] - (2 * final["z"] - 1), final["far"] / 100])
    assert run.info["near.acceptance_rate"] == pytest.approx(0.44, abs=0.02)
    assert run.info["far.acceptance_rate"] == pytest.approx(0.337, abs=0.02)
