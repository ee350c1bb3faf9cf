import jax.numpy as jnp
import numpy as np
import pytest

import jaxmc
from jaxmc import ising
from tests.ising.models import LARGE, SMALL

MODELS = {name: lambda build=build: build(0.3) for name, build in SMALL.items()} | LARGE


@pytest.mark.parametrize(
    ("name", "chains"), [(name, 33) for name in MODELS] + [(name, 300) for name in LARGE]
)
def test_packed_observers_agree_with_the_positions(key, name, chains):
    model = MODELS[name]()
    observe = {"e": ising.energy, "m": ising.magnetization, "|m|": ising.magnetization.map(abs)}
    run = jaxmc.sample(
        key, ising.heat_bath(model, 0.5), chains=chains, steps=2, thin=2, observe=observe
    )
    spins = np.asarray(run.final, float).reshape(chains, -1)
    u, v = np.asarray(model.edges).T
    bonds = (np.asarray(model.signs) * spins[:, u] * spins[:, v]).sum(1)
    energy = -float(model.coupling) * bonds - float(model.field) * spins.sum(1)
    for name, expected in (
        ("e", energy / model.sites),
        ("m", spins.mean(1)),
        ("|m|", abs(spins.mean(1))),
    ):
        np.testing.assert_allclose(run.chain_mean[name], expected, atol=1e-6)


def test_a_dot_product_of_spins_does_not_wrap(key):
    kernel = ising.heat_bath(ising.lattice((20, 20)), 0.4)
    assert (
        jaxmc.sample(key, kernel, chains=2, steps=1, observe={"n": lambda s: jnp.vdot(s, s)}).mean[
            "n"
        ]
        == 400
    )


def test_another_kernel_is_refused(key):
    with pytest.raises(TypeError, match="need an Ising kernel"):
        jaxmc.sample(key, jaxmc.from_step(lambda key, x: x), 1.0, observe={"e": ising.energy})
