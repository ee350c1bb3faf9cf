"""Every kernel against its exact transition matrix, and against the exact 8x8 torus."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph

import jaxmc
from jaxmc import ising
from tests.exact import FALSE_ALARM, SIGMAS, Enumerated, index_of, p_value
from tests.ising import transitions
from tests.ising.models import normals, signs

CHAINS = 2**17
KERNELS = {
    "heat_bath": (ising.heat_bath, transitions.heat_bath),
    "metropolis": (ising.metropolis, transitions.metropolis),
    "glauber": (ising.glauber, transitions.glauber),
    "swendsen_wang": (ising.swendsen_wang, transitions.swendsen_wang),
    "wolff": (
        partial(ising.wolff, seeds=1, sweeps=0),
        partial(transitions.wolff, seeds=1, sweeps=0),
    ),
    "mixed wolff": (
        partial(ising.wolff, seeds=3, sweeps=2),
        partial(transitions.wolff, seeds=3, sweeps=2),
    ),
}
LOCAL, CLUSTER = list(KERNELS)[:3], list(KERNELS)[3:]
KITE = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4)]
HUB = [(0, 1)] * 200 + KITE[1:]
MODELS = {
    "ring of 8": lambda: ising.lattice((8,)),
    "odd ring": lambda: ising.lattice((5,), -0.8 * signs(5), normals(5)),
    "real weights": lambda: ising.graph(KITE, normals(5), -normals(5), clamped=[0, 0, 0, -1, 0]),
    "real hub": lambda: ising.graph(HUB, np.r_[abs(normals(200)) / 200, normals(4)], -0.4),
    "hub with fields": lambda: ising.graph(HUB, 0.7 * np.r_[1, [1, -1] * 99, signs(5)], normals(5)),
    "Curie-Weiss": lambda: ising.curie_weiss(6, 2.5, normals(6), clamped=[0, 1, 0, 0, 0, 0]),
}
CASES = [
    *((kernel, "ring of 8") for kernel in list(KERNELS)[1:]),
    *((kernel, model) for model in ("odd ring", "real weights") for kernel in KERNELS),
    *((kernel, "real hub") for kernel in ("heat_bath", "glauber", "wolff")),
    ("metropolis", "hub with fields"),
    *((kernel, "Curie-Weiss") for kernel in LOCAL),
]
QUICK = [("heat_bath", "real weights"), ("glauber", "odd ring"), ("wolff", "odd ring")]


def start_for(model):
    start = signs(model.sites)
    return start if model.clamped is None else np.where(model.clamped, model.clamped, start)


def p_value_of_end_points(key, kernel, matrix, steps):
    start = start_for(kernel.model)
    final = jaxmc.sample(key, kernel, start, chains=CHAINS, steps=steps).final
    return p_value(index_of(final), np.linalg.matrix_power(matrix, steps)[index_of(start[None])[0]])


@pytest.mark.parametrize(
    ("kernel", "name"), [pytest.param(*x, marks=[pytest.mark.quick] * (x in QUICK)) for x in CASES]
)
def test_end_points_match_the_exact_matrix_and_it_keeps_the_law(key, kernel, name):
    model, (build, matrix_of) = MODELS[name](), KERNELS[kernel]
    for beta in 0.0, 0.5, 50.0:
        exact = Enumerated.of(model, beta)
        matrix = matrix_of(exact)
        np.testing.assert_allclose(exact.stationary @ matrix, exact.stationary, atol=1e-12)
        for steps in 1, 3:
            found = p_value_of_end_points(key, build(model, beta), matrix, steps)
            assert found > FALSE_ALARM / 6, (beta, steps)
    hotter = matrix_of(Enumerated.of(model, 0.45))
    assert p_value_of_end_points(key, build(model, 0.5), hotter, 12) < FALSE_ALARM


@pytest.mark.parametrize("beta", [0, 0.5])
def test_every_kernel_converges_on_the_ring_of_8_where_plain_metropolis_does_not(beta):
    exact = Enumerated.of(MODELS["ring of 8"](), beta)
    for _, matrix_of in KERNELS.values():
        assert abs(np.linalg.matrix_power(matrix_of(exact), 4096) - exact.stationary).max() < 1e-9
    plain = transitions.metropolis(exact, factor=1)
    assert csgraph.connected_components(plain > 0, connection="strong")[0] > 1


def assert_matches_the_torus(run, betas):
    """The observables are e and its squared deviation from the exact mean."""
    heat = ising.exact_torus((8, 8), betas).specific_heat
    for name, expected in ("e", 0), ("square", heat / (64 * betas**2)):
        mean, error = run.mean["torus"][name], run.stderr["torus"][name]
        assert np.all(abs(mean - expected) < SIGMAS * error), (name, betas)
    assert np.all(run.stderr["torus"]["e"] < 1e-3)
    assert np.all(run.stderr["torus"]["square"] < 0.01 * run.mean["torus"]["square"])


BETAS = 1 / np.array([1.5, 2.0, 2.269, 2.6, 3.5])


def deviations(energy, expected):
    return {"e": energy - expected, "square": (energy - expected) ** 2}


@pytest.mark.parametrize("name", list(KERNELS)[:5])
def test_the_8x8_torus_at_five_temperatures(key, name):
    model, thin = ising.lattice((8, 8)), 64 if name == "glauber" else 1
    for beta in BETAS:
        expected = jnp.float32(ising.exact_torus((8, 8), beta).energy)
        observe = {"torus": ising.energy.map(jax.tree_util.Partial(deviations, expected=expected))}
        kernel = KERNELS[name][0](model, beta)
        plan = {"burn_in": 150 * thin, "steps": 1000 * thin, "thin": thin}
        assert_matches_the_torus(
            jaxmc.sample(key, kernel, "up", chains=2048, observe=observe, **plan), beta
        )


def test_the_8x8_torus_under_tempering(key):
    kernel = jaxmc.parallel_tempering(ising.heat_bath(ising.lattice((8, 8)), BETAS[0]), BETAS)
    expected = jnp.asarray(ising.exact_torus((8, 8), BETAS).energy)
    observe = {"torus": jaxmc.every_beta(ising.energy).map(lambda e: deviations(e, expected))}
    run = jaxmc.sample(key, kernel, chains=2048, burn_in=500, steps=600, observe=observe)
    assert_matches_the_torus(run, BETAS)
    assert np.all((run.info["swap_rate"] > 0.05) & (run.info["swap_rate"] < 0.9))
    assert 0 < run.info["round_trip_rate"] < run.info["swap_rate"].min()


def test_tempering_refuses_energies_that_a_penalty_has_rounded(key):
    def run(penalty):
        kernel = ising.heat_bath(ising.graph([(0, 1), (2, 3)], [penalty, 0.4]), 2.0)
        tempered = jaxmc.parallel_tempering(kernel, [2, 0.5])
        return jaxmc.sample(key, tempered, burn_in=10, observe={"c": bond_2_3})

    fine = run(1e4)
    assert abs(fine.mean["c"] - np.tanh(0.8)) < SIGMAS * fine.stderr["c"]
    with pytest.raises(ValueError, match="rounding would bias the swaps"):
        run(1e5)


def bond_2_3(spins):
    return spins[2] * spins[3]


@pytest.mark.parametrize("count", [2, 5])
def test_round_trips_when_every_swap_is_taken(key, count):
    """The replicas then file round the ladder, and one comes home at each step, or every other."""
    kernel = jaxmc.parallel_tempering(
        jaxmc.random_walk(lambda x: 0 * x, 1), np.linspace(0.2, 1, count)
    )
    run = jaxmc.sample(key, kernel, 0.0, chains=4, burn_in=2 * count, steps=20)
    assert run.info["round_trip_rate"] == 1
    assert jaxmc.sample(key, kernel, 0.0, chains=4, steps=count - 1).info["round_trip_rate"] == 0


@pytest.mark.parametrize("name", ["glauber", "swendsen_wang", "mixed wolff"])
def test_chains_that_share_a_word_choose_their_own_sites_and_coins(key, name):
    kernel = KERNELS[name][0](MODELS["ring of 8"](), 0.5)
    final = jaxmc.sample(key, kernel, start_for(kernel.model), chains=CHAINS, steps=1).final
    moved = np.asarray(final != start_for(kernel.model)[None], float).reshape(-1, 32, 8)
    moved = (moved - moved.mean(axis=(0, 1))).transpose(1, 0, 2).reshape(32, -1)
    # The sites of a chain are dependent, so only the words are counted as independent.
    assert abs(np.corrcoef(moved)[np.triu_indices(32, 1)]).max() < 6.5 / (CHAINS / 32) ** 0.5


@pytest.mark.parametrize("name", ["metropolis", "glauber", "swendsen_wang"])
def test_the_mixing_band_encloses_the_exact_distance(key, name):
    model, (build, matrix_of) = MODELS["ring of 8"](), KERNELS[name]
    exact = Enumerated.of(model, 0.5)
    matrix, start = matrix_of(exact), None if name == "glauber" else "up"
    mix = jaxmc.mixing(key, build(model, 0.5), start, confidence=1 - FALSE_ALARM)
    rows = slice(None) if start is None else slice(-1, None)
    laws = [np.linalg.matrix_power(matrix, time)[rows] for time in mix.steps]
    distance = abs(np.array(laws) - exact.stationary).sum(axis=2).max(axis=1) / 2
    assert np.all((mix.lower <= distance) & (distance <= mix.upper))
    assert 0 < mix.t_mix[0] <= mix.t_mix[1] < np.inf
    assert mix.guarantee == ("finite-sample" if start is None else "asymptotic")


def test_exact_samples_with_real_weights_fields_and_a_clamp_that_lifts_the_frustration(key):
    model = ising.graph(KITE, [0.9, 0.4, -0.6, 0.7, -1.1], normals(5), clamped=[-1, 0, 0, 0, 0])
    draws = jaxmc.exact_samples(key, ising.heat_bath(model, 0.8), chains=2**15)
    assert p_value(index_of(draws), Enumerated.of(model, 0.8).stationary) > FALSE_ALARM


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ising.wolff(ising.curie_weiss(4), 1), "need a list of edges"),
        (lambda: ising.swendsen_wang(ising.curie_weiss(4), 1), "need a list of edges"),
        (lambda: ising.houdayer(ising.lattice((4,)), 1), "between two replicas"),
        (lambda: ising.houdayer(ising.lattice((4,)).replace(replicas=2), 1, sweeps=0), "sweeps"),
        (lambda: ising.wolff(ising.lattice((4,)), 1, seeds=0), "seeds must be at least 1"),
        (lambda: ising.metropolis(ising.lattice((4,)), 1).order(), "need a monotone kernel"),
        (lambda: ising.glauber(ising.curie_weiss(3, -1), 1).order(), "frustrated"),
    ],
)
def test_a_kernel_refuses_what_it_does_not_apply_to(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_starts_respect_clamps(key):
    kernel = ising.heat_bath(MODELS["real weights"](), 0.5)
    up = jaxmc.sample(key, kernel, "up", chains=3, steps=0).final
    np.testing.assert_array_equal(up, [[1, 1, 1, -1, 1]] * 3)
    with pytest.raises(ValueError, match="disagrees with a clamped spin"):
        jaxmc.sample(key, kernel, np.ones(5), chains=CHAINS)


@pytest.mark.parametrize("name", ["real weights", "Curie-Weiss"])
def test_gibbs_chain_is_that_matrix(name):
    model = MODELS[name]()
    exact = Enumerated.of(model, 0.5)
    for scan, matrix_of in ("systematic", transitions.heat_bath), ("random", transitions.glauber):
        chain = ising.gibbs_chain(model, 0.5, scan)
        states = index_of([[spin == "+" for spin in state] for state in chain.states])
        found = sparse.csr_array(chain.matrix).toarray()
        np.testing.assert_allclose(found, matrix_of(exact)[np.ix_(states, states)], atol=1e-12)
