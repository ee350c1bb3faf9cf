import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxmc import total_variation
from tests.exact import FALSE_ALARM, SIGMAS, plausible_failures

SURE = {"confidence": 1 - FALSE_ALARM}
SHIFT = 2 * stats.norm.cdf(0.5) - 1  # between normals one deviation apart


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def test_the_bounds_hold_at_their_rate_and_are_close(rng):
    p, q = rng.dirichlet(np.ones(12), 2)
    truth, trials = np.abs(p - q).sum() / 2, 300
    for other in (lambda: {"law": q}, lambda: {"other": rng.choice(12, 3000, p=q)}):
        found = [total_variation(rng.choice(12, 2000, p=p), **other()) for _ in range(trials)]
        assert sum(not d.lower <= truth <= d.upper for d in found) <= plausible_failures(
            trials, 0.05
        )
        assert np.median([d.upper - d.lower for d in found]) < 0.14


@pytest.mark.parametrize("cells", [4, 3000])
def test_equal_laws_give_a_bound_above_zero_no_more_than_allowed(rng, cells):
    found = [
        total_variation(*rng.integers(cells, size=(2, 500)), confidence=0.8) for _ in range(400)
    ]
    assert sum(d.lower > 0 for d in found) <= plausible_failures(400, 0.1)
    excess = np.array([d.histogram - d.noise_floor for d in found])
    assert abs(excess.mean()) < SIGMAS * excess.std() / 20


@pytest.mark.parametrize(
    ("cells", "floor"), [(16, 0.024), (256, 0.099), (4096, 0.37), (65536, 0.94)]
)
def test_the_noise_floor_of_exact_draws(rng, cells, floor):
    found = total_variation(rng.integers(cells, size=4096), law=np.full(cells, 1 / cells), **SURE)
    assert found.noise_floor == pytest.approx(floor, rel=0.01)
    assert found.histogram == pytest.approx(floor, abs=0.025)
    assert (found.lower, found.cells) == (0, cells)


def test_real_values_against_a_law_or_a_sample_sorted_or_not(rng):
    x = np.sort(rng.normal(1, 1, 50_000))
    for other in (
        {"law": stats.norm()},
        {"law": stats.Normal()},
        {"other": rng.normal(size=40_000)},
    ):
        found = total_variation(x, **other, **SURE)
        assert SHIFT - 0.05 < found.lower <= SHIFT
        assert found.histogram == pytest.approx(SHIFT, abs=0.02)
        assert found.upper == 1


def test_a_difference_in_spread_needs_a_two_sided_event(rng):
    crossing = np.sqrt(8 * np.log(2) / 3)
    truth = 2 * (stats.norm.cdf(crossing) - stats.norm.cdf(crossing / 2))
    lower = total_variation(rng.normal(0, 2, 50_000), law=stats.norm(), **SURE).lower
    assert truth - 0.04 < lower <= truth


def test_a_discrete_distribution_and_a_joint_table(rng):
    truth = np.abs(stats.poisson(4).pmf(range(60)) - stats.poisson(5).pmf(range(60))).sum() / 2
    assert (
        truth - 0.04 < total_variation(rng.poisson(4, 50_000), law=stats.poisson(5)).lower <= truth
    )
    equal = np.repeat(rng.integers(2, size=(20_000, 1)), 2, axis=1)
    found = total_variation(equal, law=np.full((2, 2), 0.25), **SURE)
    assert 0.49 < found.lower <= 0.5 <= found.upper < 0.53
    assert total_variation(np.full(1000, 7), law=[0.5, 0.5]).lower > 0.99


def test_only_the_classifier_sees_a_dependence_between_coordinates(rng):
    x, y = rng.normal(size=(2, 20_000, 8))
    x[:, 5] = np.abs(x[:, 5]) * np.sign(x[:, 2])  # every margin is unchanged
    assert 0.35 < total_variation(x, y, **SURE).lower <= 0.5
    assert total_variation(y[:10_000], y[10_000:], **SURE).lower == 0


def test_a_statistic_shows_what_no_search_would(rng):
    x, y = rng.integers(2, size=(2, 4000, 300))
    x[:, 0] = x[:, 1:].sum(axis=1) % 2
    parity = [lambda point: jnp.sum(point["bits"]) % 2]
    assert 0.4 < total_variation({"bits": x}, {"bits": y}, statistics=parity, **SURE).lower <= 0.5


def test_samples_may_share_their_chains(rng):
    x = rng.normal(size=20_000)
    later = np.where(rng.random(len(x)) < 0.3, rng.normal(size=len(x)), x)
    for other in (x, later, x[:9000]):
        assert total_variation(x, other, **SURE).lower == 0


@pytest.mark.parametrize(
    "law",
    [stats.rv_discrete(values=([0.1, 0.2], [0.3, 0.7])), stats.beta(0.1, 0.1), stats.gamma(0.01)],
)
def test_rounding_to_float32_is_no_difference(rng, law):
    draws = law.ppf(rng.random(20_000)).astype(np.float32)
    assert total_variation(draws, law=law, **SURE).lower == 0
    assert total_variation(np.sort(draws)[10_000:], law=law, **SURE).lower > 0.25


def test_one_value_in_two_precisions_is_one_value(rng):
    x = rng.choice([0.1, 0.7], (2, 1000))
    assert total_variation(jnp.asarray(x[0]), x[1].tolist(), **SURE).lower == 0


def test_the_summary_rounds_outward():
    found = total_variation([0] * 1000, law=[0.5, 0.5])
    assert repr(found).startswith("Total variation is between 0.494 and 0.543 (95% confidence)")
    assert total_variation([0.3], [0.4]).lower == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: total_variation([1, 2]), "second sample or law"),
        (lambda: total_variation([1.0], stats.norm()), "as law="),
        (lambda: total_variation([1.0, np.nan], [1.0]), "sample holds a NaN"),
        (lambda: total_variation([], [1.0]), "leading axis"),
        (lambda: total_variation(["a"], ["b"]), "real numbers|leading axis"),
        (lambda: total_variation(np.ones((9, 2)), np.ones((9, 3))), "differ in shape"),
        (lambda: total_variation([0.5], law=[0.5, 0.5]), "whole numbers"),
        (lambda: total_variation([0], law=[1, 2]), "sum to 3"),
        (lambda: total_variation(np.ones((9, 2)), law=stats.norm()), "a position has 2"),
        (lambda: total_variation([0.0], law=stats.multivariate_normal([0, 0])), "of one number"),
        (lambda: total_variation([0.0], law=stats.norm(0, -1)), "check its parameters"),
        (lambda: jax.jit(total_variation)(jnp.ones(9), jnp.ones(9)), "outside jit"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
