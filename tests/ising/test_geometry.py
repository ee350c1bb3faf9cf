"""Lattices against bonds that are found from the distances between sites."""

import itertools
from collections import Counter

import numpy as np
import pytest

from jaxmc import ising
from tests.ising.models import signs

SHELLS = {  # squared distances, and how many neighbours are at each
    ("square", 1): ([1, 4, 9], [2, 2, 2]),
    ("square", 2): ([1, 2, 4], [4, 4, 4]),
    ("square", 3): ([1, 2, 3], [6, 12, 8]),
    ("triangular", 2): ([1, 3, 4], [6, 6, 6]),
    ("honeycomb", 2): ([1, 3, 4], [3, 6, 3]),
}


def couplings_by_distance(model, squares, strengths):
    """The total J of each pair of sites, over all periodic images."""
    geometry, totals = model.geometry, Counter()
    cells = np.array(list(np.ndindex(geometry.sides))) @ np.array(geometry.vectors)
    places = (cells[:, None] + np.array(geometry.basis)).reshape(model.sites, -1)
    turns = [range(-3, 4) if wraps else [0] for wraps in geometry.periodic]
    for turn in itertools.product(*turns):
        image = places + np.multiply(turn, geometry.sides) @ np.array(geometry.vectors)
        distance = np.square(places[:, None] - image).sum(axis=2)
        for square, strength in zip(squares, strengths, strict=True):
            for u, v in np.argwhere(np.triu(np.isclose(distance, square), 1)):
                totals[u, v] += strength
    return totals


@pytest.mark.parametrize("periodic", [True, False, "first"])
@pytest.mark.parametrize(("kind", "dim"), SHELLS)
def test_shells_of_neighbours(kind, dim, periodic):
    squares, counts = SHELLS[kind, dim]
    wraps = [True, False, False][:dim] if periodic == "first" else periodic
    for sides, (second, third) in itertools.product(
        [(6, 3, 2), (1, 4, 2), (2, 5, 1)], [(0, 0), (32, 1024)]
    ):
        model = ising.lattice(sides[:dim], periodic=wraps, kind=kind, second=second, third=third)
        found = Counter()
        for edge, weight in zip(np.asarray(model.edges), np.asarray(model.weights), strict=True):
            found[tuple(sorted(edge))] += weight
        assert found == +couplings_by_distance(model, squares, [1, second, third])
        assert np.all(np.diff(np.ravel(model.colors)[np.asarray(model.edges)]) != 0)
    large = ising.lattice((7,) * dim, kind=kind, second=2, third=3)
    assert (2 * np.bincount(np.asarray(large.weights, int))[1:] / large.sites).tolist() == counts


@pytest.mark.parametrize("kind", ["square", "triangular", "honeycomb"])
def test_a_fixed_boundary_is_a_frame_of_held_spins(kind):
    options = {"periodic": False, "kind": kind, "second": -0.25}
    model = ising.lattice((3, 4), 0.5, 0.125, boundary=-1, **options)
    framed = ising.lattice((7, 8), 0.5, 0.125, **options)
    spins = signs(20 * model.sites).reshape(20, *model.shape)
    whole = -np.ones((20, *framed.shape))
    whole[:, 2:-2, 2:-2] = spins
    difference = np.asarray(framed.energy(whole)) - np.asarray(model.energy(spins))
    assert np.ptp(difference) == 0
    assert np.ptp(np.asarray(model.energy(spins))) > 1


def test_replace_keeps_the_rest_and_recolours_for_an_edge_that_had_no_weight():
    model = ising.graph([(0, 1), (1, 2), (2, 0)], [1, -1, 0], [0.5, 0, 1], clamped=[0, 0, 1])
    changed = model.replace(coupling=[0.5, 2, 3])
    assert len(set(np.asarray(changed.colors).tolist())) == 3
    assert changed.energy([1, -1, 1]) == 0.5 + 2 - 3 - 1.5
    np.testing.assert_array_equal(changed.clamped, [0, 0, 1])
    np.testing.assert_array_equal(model.replace(field=0).weights, [1, -1, 0])
    uniform = ising.curie_weiss(4, field=np.zeros((3, 4))).replace(coupling=2, replicas=2)
    assert (uniform.batch, uniform.sample(1).batch) == ((3, 2), ())
    random = ising.lattice((2, 2), field=signs(12).reshape(3, 2, 2))
    np.testing.assert_array_equal(random.replace(field=2 * random.fields).fields, 2 * random.fields)
    assert ising.curie_weiss(4, 2).replace(field=1).energy(np.ones(4)) == -3 - 4


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ising.lattice((4, 4), kind="kagome"), "kind must be one of"),
        (lambda: ising.lattice((4, 4, 4), kind="honeycomb"), "has two sides"),
        (lambda: ising.lattice((2,) * 5, second=1), "at most 4 dimensions"),
        (lambda: ising.lattice((4, 4), boundary=1), "needs an open side"),
        (lambda: ising.lattice((3,), [1, 2], periodic=False, boundary=1), "use clamped"),
        (lambda: ising.lattice((3,), periodic=False, boundary=1).replace(field=1), "again"),
        (lambda: ising.lattice((5,), second=2).replace(coupling=1), "further neighbours"),
        (lambda: ising.lattice((5,), second=[1, 2]), "second must be one number"),
        (lambda: ising.lattice((3,), clamped=[0, 2, 0]), "0 for a free one; got 2"),
        (lambda: ising.lattice((3,), clamped=[0, 1]), "one entry per site"),
        (lambda: ising.lattice((3,), np.ones((2, 3)), np.ones((4, 3))), "2 disorder samples"),
        (lambda: ising.lattice((3,)).replace(replicas=3), "replicas must be at most 2"),
        (lambda: ising.lattice((3,)).sample(0), "no disorder samples"),
        (lambda: ising.curie_weiss(3, [1, 1, 1]), "must be one number"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(ValueError, match=message):
        build()
