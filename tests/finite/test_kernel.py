"""Simulation by alias tables, and mixing studies of it."""

from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import sparse

import jaxmc
from jaxmc.core import Noise
from jaxmc.finite import MarkovChain, Unanswerable
from tests.exact import FALSE_ALARM, p_value
from tests.finite.chains import TWO_LAWS, WEATHER, assert_close, cycle, random_chain, two_blocks


def with_a_hub():
    weights = sparse.random_array((300, 300), density=0.01, rng=0) + sparse.eye_array(300, k=1)
    return MarkovChain.from_weights(sparse.vstack([weights.tocsr()[:-1], np.ones((1, 300))]))


LAYOUTS = {
    "whole rows": lambda: random_chain(0, 11, orders=2),
    "large whole rows": lambda: random_chain(0, 200, orders=2),
    "short rows": lambda: cycle(200, 0.2),
    "uneven rows": with_a_hub,
}


def matrix_of(kernel):
    """The probabilities that the tables give, slot by slot."""
    tables, count = jax.device_get(kernel.tables), kernel.count
    starts = np.arange(count + 1) << kernel.bits if tables.starts is None else tables.starts
    slots = tables.slots.reshape(len(tables.chances), -1).astype(np.int64)
    matrix = np.zeros((count, max(count + 1, 2**kernel.bits)))
    for row, (first, end) in enumerate(pairwise(starts)):
        width, entries = end - first, slots[first:end, 0]
        targets = slots[first:end, 1] if slots.shape[1] == 2 else np.arange(width)
        kept = (entries // width + tables.remainders[first:end].astype(float)) / 2**32
        np.add.at(matrix[row], targets, kept)
        np.add.at(matrix[row], targets[entries % width], 1 / width - kept)
    assert not matrix[:, count:].any()
    return matrix[:, :count]


@pytest.mark.parametrize(
    "make",
    [*LAYOUTS.values(), lambda: random_chain(1, 37, orders=25), lambda: MarkovChain([[1]])],
)
def test_the_tables_hold_every_probability(make):
    chain = make()
    found, matrix = matrix_of(chain.kernel()), sparse.csr_array(chain.matrix).toarray()
    assert_close(found, matrix, 2**-24)
    assert_close(found, matrix, 0, 1e-13)


@pytest.mark.quick
@pytest.mark.parametrize("name", LAYOUTS)
def test_end_points_follow_the_exact_law_alone_and_coupled(key, name):
    chain, count = LAYOUTS[name](), 50_000
    kernel, last = chain.kernel(), len(chain) - 1
    final = np.asarray(jaxmc.sample(key, kernel, last, chains=count, steps=3).final)
    assert p_value(final, chain.law(3, last)) > FALSE_ALARM
    assert p_value(final, chain.lazy(0.1).law(3, last)) < FALSE_ALARM
    pair = jax.jit(type(kernel).coupled_step)(
        kernel, Noise.from_key(key), jnp.full(count, 1), jnp.full(count, last)
    )
    (x, y), (p, q) = map(np.asarray, pair), (chain.law(1, 1), chain.law(1, last))
    shared = np.minimum(p, q).sum()
    assert min(p_value(x, p), p_value(y, q)) > FALSE_ALARM
    assert p_value((x == y).astype(int), np.array([1 - shared, shared])) > FALSE_ALARM


def test_an_event_of_probability_1e_12(key):
    chain = MarkovChain([[1, 1e-12], [0, 1]])
    kernel = chain.kernel()
    assert not jaxmc.sample(key, kernel, chains=2**12, steps=2**15).final.any()
    # One word in 2**32 leaves it open. Then the step's other 64 bits give it the right chance.
    words, chance = jnp.array([2**31, 2**31 + 1, 0, 0], np.uint32), 1e-12 * 2**32
    moves = [kernel.move((words, chance * f), jnp.zeros(2, np.int32)) for f in (0.99999, 1.00001)]
    assert np.array(moves).tolist() == [[1, 0], [0, 0]]
    noise, steps = Noise.from_key(key), jnp.arange(10**6)
    uniforms = jax.jit(jax.vmap(lambda t: kernel.numbers(noise.after(t), 1)[1]))(steps)
    hits = np.asarray(uniforms <= chance).astype(int)
    assert p_value(hits, np.array([1 - chance, chance])) > FALSE_ALARM


@pytest.mark.parametrize(
    ("chains", "steps", "thin"), [(1, 70_001, 1), (6, 70_001, 2), (3000, 230, 3)]
)
def test_blocks_equal_single_steps(key, monkeypatch, chains, steps, thin):
    kernel = random_chain(0, 11).kernel()
    observe = {"x": lambda x: x, "tenth": lambda x: 0.1 * x, "low": lambda x: x < 3}
    options = {"chains": chains, "steps": steps, "thin": thin, "burn_in": 5, "keep": True}
    run = jaxmc.sample(key, kernel, 2, observe=observe, **options)

    def step(carry, _):
        state, _ = kernel.step(*carry)
        return (carry[0].next(), state), state

    _, path = jax.lax.scan(step, (Noise.from_key(key), jnp.full(chains, 2)), length=steps + 5)
    draws = np.asarray(path)[4 + thin :: thin].T
    assert np.array_equal(run.trace["x"], draws)
    assert np.array_equal(run.final, path[-1])
    for name, function in observe.items():
        assert_close(run.chain_mean[name], function(draws).mean(axis=1), 2e-6)
    monkeypatch.setattr("jaxmc.core.runner._LONGEST_CHUNK", steps // 7)
    again = jaxmc.sample(key, kernel, 2, observe=observe, **options)
    jax.tree.map(np.testing.assert_array_equal, again, run)


def test_under_jit_and_vmap_with_no_new_compilation(key, compilations):
    def run(key, kernel):
        return jaxmc.sample(key, kernel, 0, chains=5, steps=40, keep=True).trace["position"]

    kernels = [random_chain(seed, 6).kernel() for seed in (0, 1)]
    first = run(key, kernels[0])
    compilations.clear()
    second = run(key, kernels[1])
    assert not compilations
    stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *kernels)
    assert np.array_equal(jax.jit(jax.vmap(run, (None, 0)))(key, stacked), [first, second])


def test_starts_and_positions(key):
    def final(states, start):
        kernel = MarkovChain(np.roll(np.eye(3), 1, axis=1), states).kernel()
        return jaxmc.sample(key, kernel, start, chains=1, steps=1).final.item()

    assert [final("abc", start) for start in (None, "b", 2)] == [1, 2, 0]
    assert [final([7, -1, 2], start) for start in (None, -1, 2)] == [-1, 2, 7]
    for states, start, message in [
        ("abc", "d", "no state 'd'"),
        ("abc", 3, "not an index from 0 to 2"),
        ([7, -1, 2], 0, "not a label"),
        ("abc", [0.5, 0.5, 0], "one number"),
    ]:
        with pytest.raises(ValueError, match=message):
            final(states, start)


@pytest.mark.parametrize("averaged", [False, True])
def test_the_band_encloses_the_exact_curve(key, averaged):
    for seed in range(4):
        chain = MarkovChain(random_chain(seed, 9, orders=2).matrix, range(20, 2, -2))
        options = {"eps": 0.1, "confidence": 1 - 1e-9, "averaged": averaged, "max_steps": 300}
        mix = jaxmc.mixing(key, chain.kernel(), **options)
        start = chain.slowest_start(0.1, averaged=averaged)
        exact = chain.distance(mix.steps, start, averaged=averaged)
        assert np.all((mix.lower <= exact) & (exact <= mix.upper))
        time = chain.averaged_mixing_time(0.2).lasting if averaged else chain.mixing_time(0.1)
        assert 1 < mix.t_mix[0] <= time <= mix.t_mix[1]
        assert averaged or mix.t_mix[1] < 10 * time
        assert (mix.guarantee, mix.start.split(",")[0]) == ("finite-sample", f"state {start}")


def test_a_well_that_is_never_left_is_not_taken_for_mixing(key):
    mix = jaxmc.mixing(key, MarkovChain(two_blocks(1e-17)).kernel(), 3, max_steps=50)
    assert mix.t_mix == (51, np.inf)


def test_periods_and_reducibility(key):
    chain, options = cycle(6, 0), {"max_steps": 200, "confidence": 1 - 1e-9}
    assert "period 2" in jaxmc.mixing(key, chain.kernel(), **options).reason
    mix = jaxmc.mixing(key, chain.kernel(), 0, averaged=True, **options)
    exact = chain.distance(mix.steps, 0, averaged=True)
    assert np.all((mix.lower <= exact) & (exact <= mix.upper))
    assert mix.upper[-1] < 0.1
    low, high = jaxmc.mixing(key, jaxmc.lazy(chain.kernel()), **options).t_mix
    assert low <= chain.lazy().mixing_time() <= high < 30
    with pytest.raises(Unanswerable, match="2 closed classes"):
        jaxmc.mixing(key, MarkovChain(TWO_LAWS).kernel())


def test_a_kernel_that_has_lost_its_chain_is_studied_as_any_other(key):
    chain = MarkovChain(WEATHER)
    mix = jaxmc.mixing(key, jax.tree.map(jnp.copy, chain.kernel()), 1, eps=0.1)
    assert mix.lag
    assert mix.t_mix[0] <= chain.mixing_time(0.1, 1) <= mix.t_mix[1] < 10


@pytest.mark.parametrize("combine", [jaxmc.cycle, lambda *kernels: jaxmc.mixture(kernels)])
def test_only_chains_on_the_same_states_are_combined(combine):
    def kernel(states):
        return MarkovChain(np.eye(len(states)), states).kernel()

    combine(kernel([5, 7]), kernel([7, 5]))
    for other in ("ba", "abc"):
        with pytest.raises(ValueError, match="same states"):
            combine(kernel("ab"), jaxmc.lazy(kernel(other)))
