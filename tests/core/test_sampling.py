import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.tree_util import Partial
from scipy import stats

import jaxmc
from jaxmc.core import Kernel, memory, pytree, runner
from tests.exact import FALSE_ALARM, SIGMAS


def autoregress(rho, key, x):
    return rho * x + jnp.sqrt(1 - rho**2) * jax.random.normal(key, x.shape)


def identity(x):
    return x


def autoregression(rho):
    return jaxmc.from_step(Partial(autoregress, rho))


@pytree
class Counter(Kernel):
    def step(self, noise, state):
        return state + 1, {"even": state % 2 == 0}


X = {"x": identity}


@pytest.mark.quick
@pytest.mark.parametrize("longest_chunk", [1, 3, 2**30])
@pytest.mark.parametrize(
    ("burn_in", "steps", "thin"), [(0, 5, 1), (4, 11, 3), (7, 4, 4), (1, 9, 5)]
)
def test_draws_come_at_the_stated_steps(key, monkeypatch, longest_chunk, burn_in, steps, thin):
    monkeypatch.setattr(runner, "_LONGEST_CHUNK", longest_chunk)
    run = jaxmc.sample(
        key, Counter(), 0, chains=2, steps=steps, burn_in=burn_in, thin=thin, observe=X, keep=True
    )
    times = np.arange(burn_in + thin, burn_in + steps + 1, thin)
    np.testing.assert_array_equal(run.trace["x"], [times, times])
    np.testing.assert_array_equal(run.final, [burn_in + steps] * 2)
    assert run.mean["x"] == pytest.approx(times.mean())
    assert run.info["even"] == pytest.approx(np.mean(times % 2 == 1))


def test_summaries_agree_with_the_draws(key):
    observe = {"z": lambda x: {"square": x**2, "positive": x[0] > 0}, "a": identity}
    run = jaxmc.sample(
        key, autoregression(0.5), [0.0, 1.0], chains=50, steps=20, observe=observe, keep=True
    )
    assert list(run.mean) == ["z", "a"]
    draws = np.asarray(run.trace["a"], float)
    assert draws.shape == (50, 20, 2)
    np.testing.assert_array_equal(run.final, draws[:, -1])
    np.testing.assert_allclose(run.chain_mean["a"], draws.mean(1), atol=1e-6)
    np.testing.assert_allclose(run.stderr["a"], stats.sem(draws.mean(1)), rtol=1e-5)
    np.testing.assert_allclose(run.mean["z"]["square"], (draws**2).mean((0, 1)), rtol=1e-5)
    assert run.mean["z"]["positive"] == pytest.approx((draws[..., 0] > 0).mean())
    assert "z.square: [" in repr(run)


def test_the_standard_error_allows_for_autocorrelation(key):
    rho, steps, chains = 0.9, 200, 4096
    run = jaxmc.sample(key, autoregression(rho), jax.random.normal, steps=steps, observe=X)
    lags = np.abs(np.subtract.outer(np.arange(steps), np.arange(steps)))
    exact = np.sqrt((rho**lags).mean() / chains)
    assert run.stderr["x"] == pytest.approx(exact, rel=SIGMAS / np.sqrt(2 * chains))
    assert abs(run.mean["x"]) < SIGMAS * exact


def test_end_points_follow_the_exact_law(key):
    final = jaxmc.sample(key, autoregression(0.8), 3.0, chains=100_000, steps=4).final
    law = stats.norm(3 * 0.8**4, np.sqrt(1 - 0.8**8))
    assert stats.kstest(final, law.cdf).pvalue > FALSE_ALARM


def test_float32_means_survive_long_runs(key):
    # A plain float32 sum of these terms stalls at 2**21, and would give a mean of 0.06.
    tenth = {"c": lambda x: jnp.where(x < 0, 0.0, 0.1)}
    run = jaxmc.sample(key, Counter(), 0, chains=1, steps=2**25, observe=tenth)
    assert run.mean["c"] == pytest.approx(0.1, rel=1e-6)
    assert np.isnan(run.stderr["c"])


def test_an_infinite_observation_gives_an_infinite_mean(key):
    run = jaxmc.sample(key, Counter(), 0, chains=2, steps=5, observe={"x": lambda x: 1 / (x - 2.0)})
    assert run.mean["x"] == np.inf


def test_a_chain_does_not_depend_on_how_many_others_run(key):
    few, many = (
        jaxmc.sample(key, autoregression(0.5), jax.random.normal, chains=n, steps=5)
        for n in (3, 40)
    )
    np.testing.assert_allclose(few.final, many.final[:3], atol=1e-6)


def test_keep_alone_keeps_positions_and_zero_steps_gives_the_start(key):
    starts = jnp.arange(3)
    assert (
        jaxmc.sample(key, Counter(), starts=starts, steps=2, keep=True).trace["position"][2, 1] == 4
    )
    np.testing.assert_array_equal(
        jaxmc.sample(key, Counter(), starts=starts, steps=0).final, starts
    )
    np.testing.assert_array_equal(starts, [0, 1, 2])  # and the user's array wasn't consumed


@pytest.mark.quick
def test_jit_and_vmap_give_the_same_chains(key):
    def run(rho):
        return jaxmc.sample(key, autoregression(rho), 1.0, chains=8, steps=6, burn_in=2, observe=X)

    def closing_over(rho):
        kernel = jaxmc.from_step(lambda key, x: autoregress(rho, key, x))
        return jaxmc.sample(key, kernel, 1.0, chains=8, steps=6, burn_in=2, observe=X)

    rhos = jnp.array([0.2, 0.7])
    for batch in (
        jax.vmap(run),
        jax.jit(jax.vmap(run)),
        jax.vmap(closing_over),
        Partial(jax.lax.map, run),
    ):
        runs = batch(rhos)
        for i, rho in enumerate(rhos):
            np.testing.assert_allclose(runs.final[i], run(rho).final, atol=1e-5)
            np.testing.assert_allclose(runs.mean["x"][i], run(rho).mean["x"], atol=1e-5)
    np.testing.assert_allclose(jax.jit(lambda: run(0.2))().final, run(0.2).final, atol=1e-5)


def test_new_numbers_do_not_recompile(key, compilations):
    other = jax.random.key(1)
    jaxmc.sample(key, autoregression(0.5), 0.0, chains=7, steps=3, observe=X)
    assert compilations
    compilations.clear()
    jaxmc.sample(other, autoregression(0.1), 2.0, chains=7, steps=90, burn_in=5, thin=2, observe=X)
    assert not compilations


def test_progress_goes_to_stderr_and_only_when_wanted(key, capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    jaxmc.sample(key, Counter(), 0, steps=77)
    assert capsys.readouterr() == ("", "")
    jaxmc.sample(key, Counter(), 0, steps=77, progress=True)
    printed = capsys.readouterr()
    assert not printed.out
    assert "77/77" in printed.err


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"chains": 0}, ValueError, "chains must be at least 1"),
        ({"chains": 2.5}, TypeError, "chains must be a whole number"),
        ({"steps": -1}, ValueError, "steps must be at least 0"),
        ({"thin": 0}, ValueError, "thin must be at least 1"),
        ({"steps": 3, "thin": 5, "observe": X}, ValueError, "nothing would be observed"),
        ({"observe": identity}, TypeError, "observe must map names"),
        ({"observe": {"x": 1}}, TypeError, r"observe\['x'\] must be a function"),
        ({"observe": {"x": lambda x: None}}, ValueError, "an observable must have a value"),
        ({"starts": [1, 2]}, ValueError, "not both"),
        ({"start": None, "starts": [1, 2], "chains": 3}, ValueError, "starts holds 2"),
        ({"start": None, "starts": 1}, ValueError, "leading axis"),
        ({"start": None}, ValueError, "no default start"),
        ({"start": "up"}, ValueError, "no start called 'up'"),
        ({"start": 2**40}, ValueError, "beyond 32 bits"),
        ({"key": 0}, TypeError, "key must be a JAX key"),
        ({"key": np.zeros((3, 2), np.uint32)}, ValueError, "single key"),
        ({"kernel": identity}, TypeError, "kernel must be a jaxmc kernel"),
        ({"burnin": 5}, TypeError, "burnin"),
        ({"chains": 10**6, "steps": 10**9, "keep": True}, MemoryError, "keep fewer draws"),
    ],
)
def test_bad_input(key, options, error, message):
    with pytest.raises(error, match=message):
        jaxmc.sample(**{"key": key, "kernel": Counter(), "start": 0} | options)


def test_an_unregistered_kernel_is_told_so(key):
    @dataclasses.dataclass
    class Plain(Kernel):
        step = Counter.step

    with pytest.raises(TypeError, match="decorated with"):
        jaxmc.sample(key, Plain(), 0)


def test_temporary_arrays_count_towards_memory(key, monkeypatch):
    monkeypatch.setattr(memory, "free_on_device", lambda _: 2**22)
    median = {"x": lambda x: jnp.sort(x * jnp.arange(1000.0))[500]}  # 16 MiB over all chains
    jaxmc.sample(key, Counter(), 0, steps=1, observe=X)
    with pytest.raises(MemoryError, match="fewer chains"):
        jaxmc.sample(key, Counter(), 0, steps=1, observe=median)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda x: x, r"must return \(state, info\)"),
        (lambda x: (x + 0.5, {}), r"keep the type of the state, int32\[4096\]; got float32"),
        (lambda x: (x, {"rate": x.mean()}), "info must have a value for each of 4,096 chains"),
    ],
)
def test_a_kernel_that_breaks_the_protocol_is_told_how(key, step, message):
    @pytree
    class Broken(Kernel):
        def step(self, noise, state):
            return step(state)

    with pytest.raises((TypeError, ValueError), match=message):
        jaxmc.sample(key, Broken(), 0, steps=10**12)
