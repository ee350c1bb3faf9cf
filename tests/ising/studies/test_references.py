import math

import numpy as np
import pytest
from scipy import special

from jaxmc import ising
from tests.ising.studies.truth import Truth

BETA_C = math.log(1 + math.sqrt(2)) / 2
BETAS = np.array([0, 1e-9, 0.1, BETA_C, 0.5, 1, 2.49, 2.51, 6, 30, 1e6])
THERMAL = "log_z", "energy", "specific_heat", "entropy"


def assert_same(found, expected, names, rtol=1e-8):
    for name in names:
        floor = 1e-300 if name == "specific_heat" else 1e-13
        np.testing.assert_allclose(
            getattr(found, name), getattr(expected, name), rtol, floor, err_msg=name
        )


@pytest.mark.quick
def test_published_values_at_the_critical_point():
    for side, energy, heat in (8, -1.491589107, 1.145559240), (32, -1.433658466, 1.846767590):
        exact = ising.exact_torus((side, side), BETA_C)
        assert (exact.energy, exact.specific_heat) == pytest.approx((energy, heat), abs=1e-9)
    limit = ising.onsager(1 / ising.critical_temperature("square"))
    catalan = 0.915965594177219
    assert -BETA_C * limit.free_energy == pytest.approx(math.log(2) / 2 + 2 * catalan / math.pi)
    assert (limit.energy, limit.specific_heat) == (pytest.approx(-math.sqrt(2)), math.inf)


@pytest.mark.parametrize("shape", [(1, 7), (2, 2), (2, 5), (3, 3), (5, 3), (4, 5)])
def test_the_torus_keeps_its_digits_at_every_beta(shape):
    summed = ising.enumeration(ising.lattice(shape), BETAS)
    assert_same(ising.exact_torus(shape, BETAS), summed, THERMAL)


def test_huge_tori_approach_the_infinite_lattice():
    betas = np.array([0, 0.1, 0.21, 0.43, 0.45, 0.79, 0.81, 3, 40])
    limit, huge = ising.onsager(betas), ising.exact_torus((10**4, 10**9), betas)
    assert_same(huge, limit, ["energy", "specific_heat", "free_energy"])
    assert limit.specific_heat[-1] == pytest.approx(64 * 40**2 * math.exp(-320), rel=1e-9, abs=0)
    assert np.all((limit.abs_magnetization > 0) == (betas > BETA_C))
    assert 1 - limit.abs_magnetization[-2] == pytest.approx(2 * math.exp(-24), rel=1e-3, abs=0)


def test_the_triangular_and_honeycomb_points_are_dual():
    names = "triangular", "honeycomb"
    triangular, honeycomb = (1 / ising.critical_temperature(name) for name in names)
    assert math.sinh(2 * triangular) * math.sinh(2 * honeycomb) == pytest.approx(1)
    assert math.exp(4 * triangular) == pytest.approx(3)


def test_enumeration_with_any_couplings_fields_and_clamps():
    generator = np.random.default_rng(0)
    edges = [(u, v) for u in range(9) for v in range(u)] + [(1, 0)]
    clamped = [0, 1, 0, 0, -1, 0, 0, 1, 0]
    couplings, fields = generator.normal(size=(2, len(edges))), generator.normal(size=9)
    model = ising.graph(edges, couplings, fields, clamped=clamped)
    found = ising.enumeration(model, [0.0, 0.7])
    for sample in range(2):
        for i, beta in enumerate(found.beta[sample]):
            truth = Truth(model.sample(sample), beta)
            for name, value in (truth.averages | {"log_z": truth.log_z}).items():
                assert getattr(found, name)[sample, i] == pytest.approx(value, abs=1e-11), name


@pytest.mark.parametrize("field", [0.25, np.arange(8) / 8])
def test_curie_weiss_is_the_complete_graph(field):
    clamped, pairs = [1] + [0] * 7, np.transpose(np.triu_indices(8, 1))
    listed = ising.graph(pairs, 1 / 8, field, clamped=clamped)
    found = ising.enumeration(ising.curie_weiss(8, field=field, clamped=clamped), BETAS)
    names = *THERMAL, "magnetization", "susceptibility", "binder"
    assert_same(found, ising.enumeration(listed, BETAS), names)


def test_a_large_curie_weiss_model_is_mean_field():
    exact = ising.enumeration(ising.curie_weiss(2**17), [1.0, 2.0])
    critical = 1 - special.gamma(5 / 4) * special.gamma(1 / 4) / (3 * special.gamma(3 / 4) ** 2)
    assert exact.binder[0] == pytest.approx(critical, abs=2e-3)
    assert exact.abs_magnetization[1] == pytest.approx(
        math.tanh(2 * exact.abs_magnetization[1]), abs=1e-4
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ising.exact_torus((8,), 0.4), "two sides"),
        (lambda: ising.exact_torus((8, 0), 0.4), "at least 1"),
        (lambda: ising.onsager([0.1, -1]), "0 or more"),
        (lambda: ising.onsager(math.nan), "finite"),
        (lambda: ising.enumeration(ising.lattice((6, 6)), 0.4), "at most 30"),
        (lambda: ising.critical_temperature("kagome"), "'honeycomb'"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
