import numpy as np
import pytest

import jaxmc
from jaxmc import ising
from tests.diagnostics.walk import Walk
from tests.exact import FALSE_ALARM, Enumerated, index_of, p_value


@pytest.mark.parametrize(
    "build",
    [
        pytest.param(lambda: ising.lattice((3, 3), field=0.1), marks=pytest.mark.quick),
        lambda: ising.lattice((2, 4), -1.0, 0.8, periodic=False),
        lambda: ising.lattice((5,), [1, -1, 1, 1, -1], -0.4),
        lambda: ising.graph([(0, 1), (1, 0), (1, 2), (0, 2)], [1, -1, -1, 1], 0.2),
    ],
)
def test_samples_follow_the_boltzmann_law(key, build):
    model = build()
    samples = jaxmc.exact_samples(key, ising.heat_bath(model, 0.4), chains=2**18)
    assert p_value(index_of(samples), Enumerated.of(model, 0.4).stationary) > FALSE_ALARM


def test_the_sample_is_not_where_the_copies_met(key):
    # Its copies meet only at the ends, so stopping when they meet would never give the middle.
    samples = jaxmc.exact_samples(key, Walk(0.5, top=2), chains=100_000)
    assert p_value(samples, np.full(3, 1 / 3)) > FALSE_ALARM


def test_a_sample_depends_neither_on_the_budget_nor_on_other_chains(key):
    walk = Walk(0.6, top=5)
    many = jaxmc.exact_samples(key, walk, chains=50_000)
    np.testing.assert_array_equal(jaxmc.exact_samples(key, walk, chains=3, max_steps=999), many[:3])


def test_slow_chains_are_never_dropped(key):
    with pytest.raises(RuntimeError, match="still depend on their start after 10 steps"):
        jaxmc.exact_samples(key, Walk(0.5, top=4), max_steps=10)
