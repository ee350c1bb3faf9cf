import json
import math

import numpy as np
import pytest
from scipy import special, stats

import jaxmc
from jaxmc import finite, walks
from tests.walks.laws import Written, disc

LAW = {"stay": 0.3, "drift": [0.4, -0.1]}


def test_polyas_constants():
    known = [1, 1, 0.34053733, 0.19320167, 0.13517861, 0.10471550, 0.08584493, 0.07291265]
    assert [walks.polya_constant(d) for d in range(1, 9)] == pytest.approx(known, abs=1e-8)
    diagonal = 1 - 4 * math.pi**3 / math.gamma(0.25) ** 4
    assert walks.polya_constant(3, "diagonal") == pytest.approx(diagonal, abs=1e-12)
    assert walks.polya_constant(10**6) == pytest.approx(1 / 2e6 + 2 / 2e6**2, rel=1e-8)


@pytest.mark.parametrize("moves", ["axis", "diagonal"])
@pytest.mark.parametrize(("dim", "law"), [(1, {"drift": -0.3}), (2, {}), (2, LAW), (3, {})])
def test_short_laws_are_those_of_the_matrix(moves, dim, law):
    walk, written, home = walks.lattice(dim, moves, **law), Written.free(dim, 4, moves, **law), 0
    home = (home,) * dim
    u = [written.law(home, t)[written.row[home]] for t in range(7)]
    np.testing.assert_allclose(walks.return_probabilities(walk, 6), u, rtol=1e-12)
    f = written.first_passage(home, [home], 6)
    np.testing.assert_allclose(walks.first_return_probabilities(walk, 6), f, rtol=1e-12)


def test_a_million_steps_keep_their_digits():
    t = np.arange(2, 10**6 + 1, 2)
    line = stats.binom.pmf(t // 2, t, 0.5)
    first = walks.first_return_probabilities(walks.lattice(1), 10**6)
    np.testing.assert_allclose(first[t], line / (t - 1), rtol=1e-8)
    assert not first[1::2].any()
    plane = walks.return_probabilities(walks.lattice(2), 10**6)
    np.testing.assert_allclose(plane[t], line**2, rtol=1e-11)
    # Staying half of the time is taking two steps of half the size.
    lazy = walks.return_probabilities(walks.lattice(1, stay=0.5), 10**5)
    np.testing.assert_allclose(lazy[1:], line[: 10**5], rtol=1e-11)


@pytest.mark.parametrize(
    "walk",
    [
        walks.lattice(1, stay=0.2, drift=0.1),
        walks.lattice(2, drift=[0.2, 0]),
        walks.lattice(2, "diagonal", **LAW),
        walks.lattice(3, stay=0.6, drift=[0.1, 0.2, -0.9]),
        walks.lattice(10),
        walks.lattice(11, "diagonal"),
    ],
    ids=repr,
)
def test_the_series_sum_to_the_integrals(walk):
    u, f = walks.return_probabilities(walk, 9000), walks.first_return_probabilities(walk, 9000)
    known = walks.recurrence(walk)
    assert known.verdict == "transient"
    assert u.sum() == pytest.approx(known.expected_visits, rel=1e-12)
    assert f.sum() == pytest.approx(known.return_probability, rel=1e-11)
    assert f[1:] @ u[-2::-1] == pytest.approx(u[-1], rel=1e-10, abs=0)


def test_the_plane_with_a_faint_drift():
    """The diagonal walk's sum is an elliptic integral."""
    known = walks.recurrence(walks.lattice(2, "diagonal", drift=[1e-6, 0]))
    assert known.expected_visits == pytest.approx(special.ellipkm1(1e-12) * 2 / np.pi, rel=1e-10)


@pytest.mark.parametrize(
    ("walk", "verdict", "period"),
    [
        (walks.lattice(1), "null recurrent", 2),
        (walks.lattice(2, "diagonal", stay=0.9), "null recurrent", 1),
        (jaxmc.lazy(walks.lattice(2)), "null recurrent", 1),
        (walks.lattice(1, drift=1e-9), "transient", 2),
        (walks.lattice(3), "transient", 2),
        (walks.torus((4, 6, 8), drift=0.5), "positive recurrent", 2),
        (walks.hypercube(2000), "positive recurrent", 1),
        (walks.graph([(0, 1), (1, 2)]), "positive recurrent", 2),
        (walks.graph([(0, 1), (1, 0), (1, 2), (2, 2)], directed=True), "transient", None),
    ],
    ids=repr,
)
def test_verdicts(walk, verdict, period):
    known = walks.recurrence(walk)
    assert (known.verdict, known.period) == (verdict, period)
    assert (known.return_probability < 1) == (verdict == "transient")
    assert verdict in repr(known).lower()
    json.dumps(known.to_dict(), allow_nan=False)


@pytest.mark.parametrize("moves", ["axis", "diagonal"])
@pytest.mark.parametrize("space", ["torus", "box", "region"])
def test_bounded_walks_against_their_matrices(space, moves):
    if space == "region":
        walk = walks.region(disc, [0, 0], moves, **LAW)
        written = Written.region(disc, 2, 3, moves, **LAW)
    else:
        walk, written = (getattr(x, space)((4, 6), moves, **LAW) for x in (walks, Written))
    start = (1, 2)
    first = walks.first_return_probabilities(walk, 30, start)
    np.testing.assert_allclose(first, written.first_passage(start, [start], 30), atol=1e-15)
    u = walks.return_probabilities(walk, 30, start)[-1]
    assert u == pytest.approx(written.law(start, 30)[written.row[start]], rel=1e-12)
    mean = finite.MarkovChain(written.matrix).mean_return_times()[written.row[start]]
    assert walks.recurrence(walk, start).mean_return_time == pytest.approx(mean, rel=1e-11)


def test_a_torus_with_drift_far_beyond_its_sides():
    law = {"drift": [0.9, 0]}
    first = Written.torus((40, 3), **law).first_passage((0, 0), [(0, 0)], 3000)
    found = walks.first_return_probabilities(walks.torus((40, 3), **law), 3000)
    np.testing.assert_allclose(found, first, rtol=0, atol=1e-14)


def test_the_cube_returns_as_a_torus_of_side_2():
    first = Written.torus((2,) * 4, stay=0.25).first_passage((0,) * 4, [(0,) * 4], 30)
    cube = walks.hypercube(4, stay=0.25)
    np.testing.assert_allclose(walks.first_return_probabilities(cube, 30), first, rtol=1e-12)
    assert walks.recurrence(cube).mean_return_time == 16
