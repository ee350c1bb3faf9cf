"""Chains that hold many disorder samples, and two replicas of each."""

import jax
import numpy as np
import pytest

import jaxmc
from jaxmc import ising
from tests.exact import FALSE_ALARM, SIGMAS, Enumerated, index_of, p_value
from tests.ising.models import normals

SAMPLES, CHAINS = 19, 4096


def glass(law, field=0.3):
    plain = ising.lattice((5,), 0.8, field)
    model = plain if law is None else ising.spin_glass(jax.random.key(1), plain, law, SAMPLES)
    return model.replace(replicas=2)


def random_fields():
    return normals(SAMPLES * 5).reshape(SAMPLES, 5)


def tempered_houdayer(model, beta):
    return jaxmc.parallel_tempering(ising.houdayer(model, beta, 2, 1), [beta, beta / 2, 0])


@pytest.mark.parametrize(
    ("build", "model"),
    [
        pytest.param(ising.heat_bath, lambda: glass("bimodal"), marks=pytest.mark.quick),
        (ising.metropolis, lambda: glass(None, random_fields())),
        (ising.glauber, lambda: glass("bimodal", random_fields())),
        (ising.swendsen_wang, lambda: glass("gaussian", random_fields())),
        (tempered_houdayer, lambda: glass("gaussian")),
    ],
)
def test_each_pair_of_replicas_follows_its_own_samples_law(key, build, model):
    model = model()
    observe = {"e": ising.energy, "H": model.energy, "q": ising.overlap}
    burn_in = 400 if build is ising.glauber else 80
    kernel = build(model, 0.6)
    run = jaxmc.sample(key, kernel, chains=CHAINS, burn_in=burn_in, steps=1, observe=observe)
    final = np.asarray(run.final)
    assert final.shape == (CHAINS, SAMPLES, 2, 5)
    np.testing.assert_allclose(run.chain_mean["q"], final.prod(axis=2).mean(axis=2), atol=1e-6)
    laws = []
    for index in range(SAMPLES):
        exact = Enumerated.of(model.sample(index), 0.6)
        first, second = (index_of(final[:, index, replica]) for replica in range(2))
        laws.append(np.outer(exact.stationary, exact.stationary).ravel())
        assert p_value(32 * first + second, laws[-1]) > FALSE_ALARM / SAMPLES
        energies = exact.energy[np.c_[first, second]]
        np.testing.assert_allclose(run.chain_mean["H"][:, index], energies, atol=1e-5)
        np.testing.assert_allclose(run.chain_mean["e"][:, index], energies / 5, atol=1e-5)
    assert p_value(32 * first + second, laws[0]) < FALSE_ALARM
    if build is tempered_houdayer:
        assert run.info["swap_rate"].shape == (2, SAMPLES, 2)


def test_houdayers_move_exchanges_whole_clusters_of_differing_sites(key):
    kernel = ising.houdayer(ising.lattice((8,)).replace(replicas=2), 1.0)
    start = np.array([[1] * 8, [-1, 1, -1, -1, -1, 1, 1, -1]])
    seeds = np.zeros((3, 2, 8))
    seeds[0, 0, 3] = seeds[1, 0, 0] = seeds[2, 0, 1] = 1
    flips = jax.jit(lambda k: k.positions(k.flips(None, k.repeat(start, 3), k.init(seeds))))(kernel)
    assert [np.flatnonzero(x > 0).tolist() for x in flips] == [
        [2, 3, 4, 10, 11, 12],
        [0, 7, 8, 15],
        [],
    ]


@pytest.mark.parametrize(("law", "fourth"), [("bimodal", 1), ("gaussian", 3)])
def test_couplings_follow_their_law(key, law, fourth):
    model = ising.spin_glass(key, ising.curie_weiss(50, 2.0), law, samples=40)
    values = np.asarray(model.weights, float) * 50**0.5 / 2
    assert values.shape == (40, 50 * 49 // 2)
    assert len(np.unique(values, axis=0)) == 40
    for power, expected in (1, 0), (2, 1), (4, fourth):
        terms = values**power
        assert abs(terms.mean() - expected) < SIGMAS * terms.std() / terms.size**0.5 + 1e-6
    assert (model.signs is None) == (law == "gaussian")


def test_what_needs_one_system_or_two_replicas_says_so(key):
    with pytest.raises(ValueError, match=r"use model.sample\(i\)"):
        jaxmc.mixing(key, ising.heat_bath(glass("bimodal"), 0.5))
    with pytest.raises(ValueError, match=r"use model.replace\(replicas=1\)"):
        jaxmc.exact_samples(key, ising.heat_bath(glass(None), 0.5))
    kernel = ising.heat_bath(ising.lattice((4,)), 0.5)
    with pytest.raises(ValueError, match="between two replicas"):
        jaxmc.sample(key, kernel, observe={"q": ising.overlap})
    with pytest.raises(TypeError, match="needs the kernel that parallel_tempering returns"):
        jaxmc.sample(key, kernel, observe={"e": jaxmc.every_beta(ising.energy)})


def test_too_many_copies_are_refused(key):
    glass = ising.spin_glass(key, ising.lattice((3,)), samples=33)
    with pytest.raises(ValueError, match="at most 1,073,741,824; got 2,147,483,648"):
        jaxmc.sample(key, ising.heat_bath(glass, 1), chains=2**25)
