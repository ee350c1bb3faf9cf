import math

import numpy as np
import pytest

import jaxmc
from jaxmc import walks
from jaxmc.walks.listing import urn, urn_law
from tests.exact import FALSE_ALARM
from tests.walks.laws import Written, disc

SURE = {"confidence": 1 - FALSE_ALARM}
LAW = {"stay": 0.3, "drift": [0.4, -0.2]}


def check(mix, distances):
    """At a few times, since the band holds for one at a time."""
    t_mix = int(np.argmax(distances <= 0.25))
    assert mix.guarantee == "finite-sample"
    assert mix.t_mix[0] <= t_mix <= mix.t_mix[1] < math.inf
    assert mix.t_mix[0] > t_mix / 3
    for i in np.minimum(mix.steps.searchsorted([t_mix // 2, 2 * t_mix]), len(mix.steps) - 1):
        assert mix.lower[i] <= distances[mix.steps[i]] <= mix.upper[i]


@pytest.mark.quick
def test_the_100_cycle(key):
    mix = jaxmc.mixing(key, jaxmc.lazy(walks.torus(100)), max_steps=1600, **SURE)
    assert mix.start == "worst case"
    assert mix.t_mix[0] <= 949 <= mix.t_mix[1] <= 2.5 * mix.t_mix[0]


@pytest.mark.parametrize(("dim", "t_mix"), [(100, 275), (1000, 3903)])
def test_the_cubes_cutoff(key, dim, t_mix):
    cube = walks.hypercube(dim)
    mix = jaxmc.mixing(key, cube, **SURE)
    distances = np.abs(urn(cube).law([t_mix - 1, t_mix], 0) - urn_law(cube)).sum(axis=1) / 2
    assert distances[0] > 0.25 >= distances[1]
    assert mix.t_mix[0] <= t_mix <= mix.t_mix[1] <= 1.3 * mix.t_mix[0]
    # The fall from 0.9 to 0.1 is within 2 n of (1/2) n ln n, long before all coordinates are hit.
    window = np.array([mix.t_mix_at(0.9)[0], mix.t_mix_at(0.1)[1]])
    assert np.abs(window - dim * math.log(dim) / 2).max() < 2 * dim


@pytest.mark.parametrize(
    ("space", "shape", "moves", "law", "start"),
    [
        ("torus", (6, 7), "axis", {}, None),  # an even side, and no pause to mend its parity
        ("box", (6, 6), "axis", {}, None),
        ("box", (6, 6), "axis", {}, (0, 0)),  # mirror images would never meet
    ],
)
def test_bounds_hold_the_exact_distance(key, space, shape, moves, law, start):
    walk, written = (getattr(x, space)(shape, moves, **law) for x in (walks, Written))
    mix = jaxmc.mixing(key, walk, start, chains=1000, **SURE)
    assert np.isfinite(mix.meeting_times).all()
    check(mix, written.distances(200, start))


@pytest.mark.parametrize("space", ["box", "region"])
def test_draws_are_stationary(space):
    if space == "box":
        walk, written = walks.box((4, 6), **LAW), Written.box((4, 6), **LAW)
    else:
        walk, written = walks.region(disc, [0, 0], **LAW), Written.region(disc, 2, 3, **LAW)
    draws = walk.known_equilibrium().draws(np.random.default_rng(0), 20_000)
    right, wrong = written.law((0, 0), 2000), written.law((0, 0), 20)
    assert written.p_value(draws, right) > FALSE_ALARM > written.p_value(draws, wrong)


def test_a_period_is_explained(key):
    mix = jaxmc.mixing(key, walks.hypercube(100, stay=0), max_steps=50)
    assert mix.t_mix == (51, math.inf)
    assert "period 2" in mix.reason


@pytest.mark.parametrize(
    ("walk", "cause"),
    [
        (walks.lattice(1), "no stationary law"),
        (jaxmc.lazy(walks.lattice(3, drift=0.1)), "no stationary law"),
        (walks.torus((4, 5, 6), "diagonal", stay=0.5), "reducible, even when lazy"),
        (walks.box((5, 5), "diagonal", stay=0.5), "reducible, even when lazy"),
        (walks.region(disc, [0, 0], "diagonal", stay=0.5), "reducible, even when lazy"),
        (walks.region(lambda x: x[0] >= 0, [0]), "may have no stationary law"),
    ],
    ids=repr,
)
def test_walks_with_no_mixing_time(key, monkeypatch, walk, cause):
    monkeypatch.setattr("jaxmc.walks.listing._DEEPEST", 100)
    with pytest.raises(ValueError, match=cause):
        jaxmc.mixing(key, walk)
